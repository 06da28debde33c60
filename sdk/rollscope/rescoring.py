"""What another reward would have done."""

import math
from collections.abc import Mapping
from typing import Literal
from urllib.parse import unquote

from msgspec import Struct

from rollscope.behaviours import Effect
from rollscope.errors import InvalidRequestError

Change = Literal["changed", "flipped", "gained_signal", "lost_signal", "left_out"]


class RescoredBehaviour(Struct):
    """The within-group reward difference of a tracker or a flag column, under both rewards."""

    name: str
    where: str
    """The condition that lists its episodes."""
    before: Effect | None
    after: Effect | None


class Rescoring(Struct, kw_only=True):
    """The stored reward against another, over the episodes that have both."""

    weights: dict[str, float]
    """The other reward is this weighted sum of fields."""
    episodes: int
    groups: int
    left_out: int
    """Episodes that lack either reward. They take part in no advantage, old or new."""
    mean_before: float | None
    mean_after: float | None
    rewards_changed: int
    groups_changed: int
    """Groups in which any reward changed."""
    advantages_flipped: int
    """Episodes whose advantage reversed its sign, not counting changes to or from 0."""
    groups_gained_signal: int
    groups_lost_signal: int
    where: dict[Change, str]
    """For each kind of change, the condition that lists its episodes, or its groups."""
    behaviours: list[RescoredBehaviour]
    unfilled: list[str]
    """A warning for each column in use that lacks values for some episodes."""


def write_weights(weights: Mapping[str, float]) -> str:
    """Write `NAME=WEIGHT,NAME=WEIGHT`, with `%` and `,` in names escaped as in a URL."""
    escaped = {n.replace("%", "%25").replace(",", "%2C"): float(w) for n, w in weights.items()}
    return ",".join(f"{name}={repr(w).removesuffix('.0')}" for name, w in escaped.items())


def read_weights(text: str) -> dict[str, float]:
    weights: dict[str, float] = {}
    for term in text.split(","):
        name, _, number = term.rpartition("=")
        try:
            weight = float(number)
        except ValueError:
            weight = math.nan
        if not name.strip() or not abs(weight) < 1e30 or unquote(name.strip()) in weights:
            raise InvalidRequestError(
                f"{term!r} is not a weight. Write NAME=WEIGHT,NAME=WEIGHT, with each name once."
            )
        weights[unquote(name.strip())] = weight
    return weights
