"""A small MAP-Elites search: point robots steer round a wall towards a goal behind it."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

STEPS = 90
CELLS_A_SIDE = 24
START = np.array([0.0, -0.75])
GOAL = np.array([0.0, 0.7])
WALL_HALF_SIZE = np.array([0.55, 0.08])
"""The wall crosses the middle of the square from -1 to 1. Leaving the square ends an episode."""

_GENERATIONS = 12
_BATCH = 400
_WAYPOINTS = 3


def write(folder: Path) -> None:
    transitions = _roll_out(_search(np.random.default_rng(7)))
    fitnesses, descriptors = _score(transitions)
    arrays = transitions | {"fitnesses": fitnesses, "descriptors": descriptors}
    saved: dict[str, Any] = {name: values.astype(np.float32) for name, values in arrays.items()}
    np.savez(folder / "elites.npz", **saved)


def _search(random: np.random.Generator) -> Array:
    """The fittest policy found for each cell of final positions. A policy is its waypoints."""
    policies = random.uniform(-1, 1, (_BATCH, _WAYPOINTS, 2))
    for generation in range(_GENERATIONS):
        if generation:
            parents = random.choice(policies, _BATCH)
            policies = np.concatenate([policies, parents + random.normal(0, 0.2, parents.shape)])
        fitnesses, descriptors = _score(_roll_out(policies))
        cells = ((descriptors + 1) / 2 * CELLS_A_SIDE).astype(int) @ [1, CELLS_A_SIDE]
        fittest_first = np.argsort(-fitnesses, kind="stable")
        policies = policies[fittest_first[np.unique(cells[fittest_first], return_index=True)[1]]]
    return policies


def _roll_out(policies: Array) -> dict[str, Array]:
    """As QDax scores policies: (policy, time) arrays, with the env resetting after a done."""
    first = np.tile([*START, 0.0, 0.0], (len(policies), 1))
    state, age = first, np.zeros(len(policies), int)
    steps = []
    for _ in range(STEPS):
        position, velocity = state[:, :2], state[:, 2:]
        waypoint = policies[np.arange(len(policies)), age * _WAYPOINTS // STEPS]
        action = np.clip(3 * (waypoint - position) - 12 * velocity, -1, 1)
        velocity = 0.8 * velocity + 0.01 * action
        is_blocked = (np.abs(position + velocity) < WALL_HALF_SIZE).all(axis=1)
        velocity[is_blocked] = 0
        position = position + velocity
        age = age + 1
        has_left = (np.abs(position) >= 1).any(axis=1)
        done = has_left | (age == STEPS)
        closeness = 1 - np.linalg.norm(position - GOAL, axis=1) / 2
        following = np.where(done[:, None], first, np.hstack([position, velocity]))
        steps.append(
            {
                "obs": state,
                "next_obs": following,
                "rewards": closeness - 0.1 * (action**2).sum(axis=1) - 0.5 * is_blocked,
                "dones": done,
                "truncations": done & ~has_left,
                "actions": action,
                "state_desc": state[:, :2],
                "next_state_desc": following[:, :2],
            }
        )
        state, age = following, np.where(done, 0, age)
    return {name: np.stack([step[name] for step in steps], axis=1) for name in steps[0]}


def _score(transitions: dict[str, Array]) -> tuple[Array, Array]:
    """The return and the final position of each policy's first episode."""
    last = transitions["dones"].argmax(axis=1)
    policies = np.arange(len(last))
    returns = transitions["rewards"].cumsum(axis=1)
    return returns[policies, last], transitions["state_desc"][policies, last]
