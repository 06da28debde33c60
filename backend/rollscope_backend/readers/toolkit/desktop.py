"""Actions, observations and outcomes in the field names of OpenAdapt and OpenEnv. Not public."""

import math
from typing import Any

from rollscope.model import Action, Episode, Estimator, Json, Message, Part
from rollscope_backend.readers.toolkit import fields

Size = tuple[float, float]

FRACTIONS: Size = (1.0, 1.0)
ESTIMATOR = Estimator(std="population", epsilon=1e-8)
SUCCESS_THRESHOLD = 0.5
SUCCESS_RULE = f"the collector's rule: a score of at least {SUCCESS_THRESHOLD}"

_WINDOW = ("window_title", "app_name", "url")
_STRUCTURES = {
    "focused_element": "focused element",
    "accessibility_tree": "accessibility tree",
    "dom_html": "DOM",
}


def action(source: dict[str, Any], viewport: Size | None) -> Action:
    """Coordinates carry no unit. A point is a fraction if both of its axes lie in 0..1."""
    points = [_point(source, "x", "y"), _point(source, "end_x", "end_y")]
    if any(points) and all(_is_fraction(point) for point in points if point):
        viewport = FRACTIONS
    elif viewport:
        width, height = viewport
        points = [(p[0] * width, p[1] * height) if p and _is_fraction(p) else p for p in points]
    (x, y), (end_x, end_y) = (point or (None, None) for point in points)
    return Action(
        kind=fields.text(source, "type").lower(),
        x=x,
        y=y,
        end_x=end_x,
        end_y=end_y,
        viewport=viewport if any(points) else None,
        text=fields.as_text(source.get("answer" if source.get("text") is None else "text")),
        key=_key(source),
        direction=fields.as_text(source.get("scroll_direction")),
        amount=fields.number(source, "scroll_amount"),
        target=_target(source),
    )


def viewport_of(observation: dict[str, Any]) -> Size | None:
    size = observation.get("viewport")
    if not isinstance(size, list) or len(size) != 2:
        return None
    width, height = (fields.as_number(side) or 0 for side in size)
    return (width, height) if 0 < width < math.inf and 0 < height < math.inf else None


def observation_messages(observation: dict[str, Any]) -> list[Message]:
    """Return what an observation holds besides its screenshot, as one message or none."""
    window = {name: observation[name] for name in _WINDOW if observation.get(name)}
    facts = {"window": window} | {label: observation.get(n) for n, label in _STRUCTURES.items()}
    parts: list[Part] = [
        Json(fields.json_bytes(value).decode(), label) for label, value in facts.items() if value
    ]
    return [Message("environment", parts)] if parts else []


def _point(source: dict[str, Any], x_name: str, y_name: str) -> Size | None:
    x, y = fields.number(source, x_name), fields.number(source, y_name)
    return (x, y) if x is not None and y is not None and math.isfinite(x + y) else None


def _is_fraction(point: Size) -> bool:
    return all(0 <= axis <= 1 for axis in point)


def _key(source: dict[str, Any]) -> str | None:
    modifiers = source.get("modifiers")
    keys = [*(modifiers if isinstance(modifiers, list) else [modifiers]), source.get("key")]
    return "+".join(filter(None, map(fields.as_text, keys))) or None


def _target(source: dict[str, Any]) -> str | None:
    role, name, node = (
        fields.as_text(source.get(f"target_{key}")) for key in ("role", "name", "node_id")
    )
    return " ".join(filter(None, (role, name or (node and f"element {node}")))) or None


def end_by_last_action(episode: Episode, kind: str | None) -> bool:
    """Set the outcome if the agent itself ended the episode, and say whether it did."""
    if kind not in ("done", "answer", "error"):
        return False
    episode.outcome = "error" if kind == "error" else "completed"
    episode.inferred["outcome"] = f"its last action is `{kind}`"
    return True


def unscore_if_failed(episode: Episode, error_type: Any) -> None:
    """Remove the 0 that OpenAdapt writes as the score when the machine or the evaluator fails."""
    if error_type in ("infrastructure", "evaluation") and not episode.reward:
        episode.reward = episode.success = None
        episode.outcome, episode.stop_reason = "error", f"{error_type}_error"
        episode.metrics.pop("score", None)
        for name in ("outcome", "stop_reason", "success"):
            episode.inferred.pop(name, None)
        episode.inferred["reward"] = f"unscored, since the 0 stands in for an {error_type} error"
        for message in episode.messages:
            message.reward = None
