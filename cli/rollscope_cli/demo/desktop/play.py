"""Plays a script on the desktop. Apps see only coordinates, so a badly aimed click misses."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from random import Random

from rollscope_cli.demo.desktop.canvas import HEIGHT, WIDTH
from rollscope_cli.demo.desktop.screen import App, Gesture, Screen, screen_of

STEP_LIMIT = 15
PARSE_ERROR = "Could not parse action"

Point = tuple[int, int]


@dataclass(frozen=True)
class Intent:
    """What the agent means to do, and why."""

    type: str
    target: str = ""
    value: str = ""
    """As in Gesture."""
    why: str = ""
    miss: Point | None = None
    """Aim this far from the centre of the target (for a drag, of the place to drop)."""


@dataclass(frozen=True)
class DesktopTask:
    id: str
    domain: str
    instruction: str
    start: App
    achieved: Callable[[App], bool]
    scripts: Mapping[str, tuple[Intent, ...]]


@dataclass(frozen=True)
class Step:
    intent: Intent
    point: Point | None
    end: Point | None
    before: Screen
    after: Screen
    achieved: bool


def play(rng: Random, task: DesktopTask, script: str) -> list[Step]:
    app, steps = task.start, []
    for intent in task.scripts[script][:STEP_LIMIT]:
        screen = screen_of(app)
        point = end = None
        if intent.type == "drag":
            point = _aim(rng, screen, intent.target, None)
            end = _aim(rng, screen, intent.value, intent.miss)
        elif intent.target:
            point = _aim(rng, screen, intent.target, intent.miss)
        target = screen.name_at(*point) if point else ""
        value = screen.name_at(*end) if end else intent.value
        app = app.respond(Gesture(intent.type, target, value))
        steps.append(Step(intent, point, end, screen, screen_of(app), task.achieved(app)))
    return steps


def _aim(rng: Random, screen: Screen, name: str, miss: Point | None) -> Point:
    left, top, right, bottom = screen.find(name).box
    # On a wide row an agent aims at the label, not at the empty middle.
    x, y = left + min((right - left) // 2, 85), (top + bottom) // 2
    dx, dy = miss or (rng.randint(-12, 12), rng.randint(-5, 5))
    return x + dx, y + dy


def action_record(step: Step, *, fractions: bool) -> dict[str, object]:
    """The step as OpenAdapt's BenchmarkAction, in pixels or in fractions of the screen."""

    def scale(point: Point | None) -> tuple[float | None, float | None]:
        if point and fractions:
            return round(point[0] / WIDTH, 4), round(point[1] / HEIGHT, 4)
        return point or (None, None)

    intent = step.intent
    (x, y), (end_x, end_y) = scale(step.point), scale(step.end)
    *modifiers, key = intent.value.split("+") if intent.type == "key" else (None,)
    return {
        "type": intent.type,
        "x": x,
        "y": y,
        "target_node_id": None,
        "target_bbox": None,
        "target_role": None,
        "target_name": None,
        "text": intent.value if intent.type == "type" else None,
        "key": key,
        "modifiers": modifiers or None,
        "scroll_direction": intent.value if intent.type == "scroll" else None,
        "scroll_amount": 3 if intent.type == "scroll" else None,
        "end_x": end_x,
        "end_y": end_y,
        "answer": None,
        "raw_action": {"error": PARSE_ERROR} if intent.type == "error" else None,
    }
