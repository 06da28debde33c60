"""Group queries and replies. A group is the episodes whose rewards are normalised together."""

from dataclasses import dataclass
from typing import Literal

from msgspec import Struct

from rollscope.episodes import EpisodeSummary
from rollscope.model import Estimator, Split

Signal = Literal["mixed", "all_wrong", "all_right", "tied", "single"]
"""A group's learning signal. Only `mixed` has rewards that differ. `all_wrong`, `all_right` (all
correct) and `tied` have equal rewards, and `single` has fewer than two scored episodes.
"""


@dataclass(frozen=True, kw_only=True)
class GroupQuery:
    """Filters, sort order and page for a list of groups."""

    where: tuple[str, ...] = ()
    """Conditions that must all hold: `signal=all_wrong`, `uneven=true`, `train_step>=10`.

    Those on episode fields, such as `outcome=truncated`, must all hold for one of its episodes.
    """
    sort: str | None = None
    """A field; `-spread` puts the highest first."""
    offset: int = 0
    limit: int = 50


class GroupSummary(Struct, kw_only=True):
    """The size and reward statistics of a group: episodes that are normalised together."""

    id: str
    train_step: int | None
    split: Split
    task: str | None
    task_text: str | None
    size: int
    mean: float | None
    """The mean reward of its scored episodes."""
    spread: float | None
    """The standard deviation of its rewards, with divisor n."""
    signal: Signal
    """Only `mixed` groups have rewards that differ, and so give a learning signal."""
    uneven: bool
    """Its size is not the most common one in its split."""
    rewards: list[float | None]
    """Best first."""


class GroupPage(Struct):
    """One page of groups. `total` counts the matches on all pages."""

    total: int
    groups: list[GroupSummary]
    warnings: list[str] = []
    """What to know about the filter, as in `Summary.warnings`."""


class GroupDetail(GroupSummary, kw_only=True):
    """A group with its episodes and its advantage estimator."""

    run: str
    run_id: str
    episodes: list[EpisodeSummary]
    """Best first."""
    components: list[str]
    """Which of the episodes' metrics are parts of the reward."""
    estimator: Estimator
    formula: str
    """The advantage formula, as text."""
    disagreement: str | None = None
    """The likely cause, where logged and recomputed advantages disagree."""
    inferred: str | None
    """The rule that formed the group, where the source does not state it."""
