"""A run's episodes, split by the values of one field."""

from dataclasses import dataclass

from msgspec import Struct

from rollscope.behaviours import Effect
from rollscope.episodes import Field, SearchScope
from rollscope.model import Split


@dataclass(frozen=True, kw_only=True)
class SummaryQuery:
    """Which episodes to summarise, and what to split them by."""

    by: str | None = None
    """Any field, metric or column. Without it, all the episodes are one slice."""
    where: tuple[str, ...] = ()
    """Conditions, as in `EpisodeQuery`. Both splits count unless one of these says otherwise."""
    search: str = ""
    regex: bool = False
    match_case: bool = False
    within: SearchScope = "all"
    plot: tuple[str, ...] = ()
    """Numbers or flags whose mean at each training step is wanted, in each slice's `plots`."""
    curves: bool = True
    """False leaves `steps` and `plots` empty, which is faster."""
    limit: int | None = None
    """Keep only this many of the largest slices."""


class SliceStep(Struct):
    """A slice's episodes at one training step."""

    train_step: int
    episodes: int
    scored: int
    mean_reward: float | None


class PlotPoint(Struct):
    """The mean of a field at one training step, over the `count` episodes that have it."""

    train_step: int
    count: int
    mean: float


class Slice(Struct, kw_only=True):
    """The episodes that share a value of a field, or fall in one bin of it."""

    value: bool | int | float | str | None
    """None for the episodes that lack the field. A bin's is a text, such as `100 to 200`."""
    episodes: int
    mean_reward: float | None
    low: float | None
    high: float | None
    """A 95% interval of the mean, which takes `units` as independent. None with only one."""
    scored: int
    """How many have a reward and are not partial. The mean and its interval count only these."""
    units: int
    unit: str
    """`group`; for episodes in no group, `task` or `episode`; `cluster` for a mix of these."""
    judged: int
    """How many have a `success` value: the denominator of `success_rate`."""
    success_rate: float | None
    effect: Effect | None
    """Its reward against the other selected episodes of the same groups, as in `Client.track`."""
    label: str | None
    """What pages call a task or a group, whose `value` may be only an id."""
    where: list[str]
    """The conditions that list exactly these episodes, along with the query's search."""
    steps: list[SliceStep]
    plots: dict[str, list[PlotPoint]]
    """By the names in the query's `plot`."""


class Summary(Struct, kw_only=True):
    """The selected episodes as a whole, and slice by slice."""

    by: Field | None
    total: Slice
    splits: dict[Split, int]
    """The number of selected episodes in each split."""
    slices: list[Slice]
    """Numbers and flags in ascending order, anything else largest first, and missing last."""
    overlapping: bool
    """An episode is in more than one slice, as when it has two tags."""
    other_slices: int
    other_episodes: int
    """The slices that `limit` left out, and the episodes that are only in those."""
    warnings: list[str]
    """What to know before trusting the figures, such as a column that is not fully scanned."""
