"""Asking for groups, and what comes back."""

from dataclasses import dataclass
from typing import Literal

from msgspec import Struct

from rollscope.episodes import EpisodeSummary
from rollscope.model import Estimator, Split

Signal = Literal["mixed", "all_wrong", "all_right", "tied", "single"]
"""What a group can teach. Only `mixed` has rewards that differ; `single` has under two scored."""


@dataclass(frozen=True, kw_only=True)
class GroupQuery:
    where: tuple[str, ...] = ()
    """Conditions that must all hold: `signal=all_wrong`, `uneven=true`, `train_step>=10`."""
    sort: str | None = None
    offset: int = 0
    limit: int = 50


class GroupSummary(Struct, kw_only=True):
    id: str
    train_step: int | None
    split: Split
    task: str | None
    task_text: str | None
    size: int
    mean: float | None
    spread: float | None
    """The standard deviation of its rewards, with divisor n."""
    signal: Signal
    uneven: bool
    """Its size is not the most common one in its split."""
    rewards: list[float | None]
    """Best first."""


class GroupPage(Struct):
    total: int
    groups: list[GroupSummary]


class GroupDetail(GroupSummary, kw_only=True):
    run: str
    run_id: str
    episodes: list[EpisodeSummary]
    """Best first."""
    components: list[str]
    estimator: Estimator
    formula: str
    disagreement: str | None = None
    """The likely cause, where logged and recomputed advantages disagree."""
    inferred: str | None
    """The rule that formed the group, where the source does not state it."""
