"""A cart with a pole on it, pushed by a linear controller of adjustable skill."""

import math
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

FPS = 25
TRACK = 2.4
"""Metres from the middle to either end."""
POLE = 1.0
FALLEN = 0.9
"""The angle, in radians, at which an episode ends."""

_GRAVITY, _CART_MASS, _POLE_MASS, _MAX_FORCE = 9.8, 1.0, 0.1, 10.0
_GAINS = (0.15, 0.28, 3.4, 0.8)


class State(NamedTuple):
    x: float
    speed: float
    angle: float
    spin: float


@dataclass
class Rollout:
    states: list[State]
    actions: list[float]
    rewards: list[float]
    fell: bool = False


def play(rng: Random, skill: float, max_steps: int) -> Rollout:
    state = State(rng.uniform(-1, 1), 0, rng.uniform(-0.15, 0.15), 0)
    rollout = Rollout([state], [], [])
    strength = skill * rng.uniform(0.7, 1.3)
    while len(rollout.actions) < max_steps and not rollout.fell:
        push = strength * sum(gain * value for gain, value in zip(_GAINS, state, strict=True))
        action = max(-1.0, min(1.0, push + rng.gauss(0, 0.35 - 0.3 * skill)))
        state = _step(state, action * _MAX_FORCE)
        rollout.states.append(state)
        rollout.actions.append(action)
        rollout.rewards.append(math.cos(state.angle) - 0.1 * state.x**2 - 0.1 * action**2)
        rollout.fell = abs(state.angle) > FALLEN or abs(state.x) > TRACK
    return rollout


def _step(state: State, force: float) -> State:
    sin, cos, mass = math.sin(state.angle), math.cos(state.angle), _CART_MASS + _POLE_MASS
    moment = _POLE_MASS * POLE / 2
    drive = (force + moment * state.spin**2 * sin) / mass
    turning = (_GRAVITY * sin - cos * drive) / (POLE / 2 * (4 / 3 - _POLE_MASS * cos**2 / mass))
    speed = state.speed + (drive - moment * turning * cos / mass) / FPS
    spin = state.spin + turning / FPS
    return State(state.x + speed / FPS, speed, state.angle + spin / FPS, spin)
