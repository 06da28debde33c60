"""Results per task, over training and between runs."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

from msgspec import Struct

from rollscope.episodes import EpisodeSummary
from rollscope.model import Split
from rollscope.slices import Summary

TaskKind = Literal[
    "learned", "regressed", "unstable", "never_solved", "always_solved", "seen_once", "unscored"
]
Measure = Literal["reward", "success"]

MAX_COMPARED_RUNS = 8


@dataclass(frozen=True, kw_only=True)
class TaskQuery:
    """Filters, sort order and page for a list of tasks."""

    split: Split | None = None
    solved_above: float | None = None
    """Count a reward above this as solved, ignoring the `success` field."""
    kind: TaskKind | None = None
    sort: str | None = None
    """`episodes`, `visits` (the number of training steps), `mean_reward`, `solved_rate` or
    `change`. A leading `-` puts the highest first.
    """
    offset: int = 0
    limit: int = 50
    where: tuple[str, ...] = ()
    """Count only the episodes that meet these conditions."""
    search: str = ""
    """List only the tasks with this in their name or at the start of their text, in any case."""


@dataclass(frozen=True)
class ComparisonQuery:
    """Which runs to compare, and by what measure."""

    runs: tuple[str, ...]
    """Two to eight names or ids. The first is the baseline."""
    _: KW_ONLY
    split: Split | None = None
    """Defaults to `train` if every run has it, else `eval` if every run has that, else each run's
    own.
    """
    by: Measure = "reward"
    """Compare tasks by mean reward, or by the rate of the `success` field."""
    limit: int = 10
    """How many improved and how many regressed tasks to list."""
    where: tuple[str, ...] = ()
    """Count only the episodes that meet these conditions. Every run must have their fields."""
    split_by: str | None = None
    """A field by which to split each run, into its `summary`."""
    slices: int = 8
    """How many of the largest slices to keep."""


class Tally(Struct, kw_only=True):
    """A task's episodes in a range of training steps. The steps are None where they have none."""

    first_step: int | None
    last_step: int | None
    episodes: int
    mean_reward: float | None
    judged: int
    """How many are known to be solved or not."""
    solved: int
    scored: int = 0
    """How many `mean_reward` is the mean of."""


class TaskSummary(Struct, kw_only=True):
    """One task's results over training."""

    task: str
    task_text: str | None
    kind: TaskKind
    solved_inferred: bool
    """Solved is inferred from its rewards, and not read from the `success` field."""
    visits: int
    """The number of training steps at which it has episodes known to be solved or unsolved."""
    episodes: int
    mean_reward: float | None
    solved_rate: float | None
    early: Tally | None
    late: Tally | None
    """The first and the last third of those steps. None with fewer than two steps."""
    change: float | None
    """The share solved late minus the share solved early."""
    p_value: float | None
    """Fisher's exact test, one-sided in the direction of the change."""
    pass_at_k: dict[int, float | None]
    """At its latest step. None where fewer than k episodes are known to be solved or unsolved."""
    cells: list[Tally]
    """Its row of the task map: one tally for each span in which it has episodes."""


class Span(Struct):
    """A range of training steps, which is one column of the task map."""

    first_step: int
    last_step: int


class PassAtK(Struct):
    """pass@k for one k, averaged over tasks."""

    k: int
    tasks: int
    """How many tasks have k or more episodes with a known result at their latest step."""
    latest: float | None
    """The mean over those tasks."""
    curve: list[float | None]
    """For each span of the map, the mean over every task and step in it."""


class TaskMap(Struct, kw_only=True):
    """One page of a split's tasks, with totals over all of them."""

    split: Split
    splits: list[Split]
    tasks: int
    recurring: int
    """How many tasks have results at two or more training steps."""
    without_task: int
    """Episodes that name no task, and are left out."""
    kinds: dict[TaskKind, int]
    """The number of tasks of each kind, among those that the search finds."""
    solved_rule: str
    """How solved was decided, as a sentence."""
    solved_inferred: bool
    spans: list[Span]
    """The columns of the map, which `cells` and `curve` follow."""
    pass_at_k: list[PassAtK]
    total: int
    """How many tasks are of the kind asked for, on all pages."""
    rows: list[TaskSummary]
    warnings: list[str] = []
    """What to know about the filter, as in `Summary.warnings`."""


class TaskDetail(TaskSummary, kw_only=True):
    """One task's results, with its history and example episodes."""

    split: Split
    splits: list[Split]
    """The splits in which this task occurs."""
    solved_rule: str
    history: list[Tally]
    """One for each training step."""
    first_rollouts: list[EpisodeSummary]
    last_rollouts: list[EpisodeSummary]
    """Up to 16 episodes each from its first and last step, best first and evenly spaced by rank.
    With only one step, `first_rollouts` is empty.
    """
    warnings: list[str] = []
    """What to know about the filter, as in `Summary.warnings`."""


class CurvePoint(Struct):
    """A run's means at one training step."""

    train_step: int
    episodes: int
    mean_reward: float | None
    success_rate: float | None
    length: float | None
    scored: int = 0
    judged: int = 0
    measured: int = 0
    """How many episodes `mean_reward`, `success_rate` and `length` are the means of."""


class ComparedRun(Struct, kw_only=True):
    """One run of a comparison, with its totals and its curves."""

    id: str
    name: str
    split: Split
    episodes: int
    tasks: int
    mean_reward: float | None
    success_rate: float | None
    length_field: str
    steps: list[CurvePoint]
    summary: Summary | None = None
    """With `split_by`. All runs have the same slices in the same order, so some may be empty."""
    warnings: list[str] = []
    """What to know about the filter, as in `Summary.warnings`."""


class Standing(Struct):
    """A task's final result in one run: its mean over the last third of its training steps."""

    value: float
    episodes: int
    """How many episodes the value is the mean of."""
    first_step: int | None
    last_step: int | None


class TaskChange(Struct, kw_only=True):
    """One task's final result in the baseline and in another run."""

    task: str
    task_text: str | None
    text_differs: bool
    """The runs give this name to different texts, so it may not be the same problem."""
    baseline: Standing
    other: Standing
    change: float


class Difference(Struct, kw_only=True):
    """How one run differs from the baseline, on the tasks that they share."""

    run: str
    run_id: str
    shared: int
    """How many task names occur in both runs."""
    compared: int
    """The shared tasks that have the measure in both runs."""
    higher: int
    lower: int
    """How many compared tasks ended higher, and how many lower, than in the baseline."""
    mean_change: float | None
    low: float | None
    high: float | None
    """A 95% interval with the task as the unit."""
    improved: list[TaskChange]
    regressed: list[TaskChange]
    """The largest change first."""


class Comparison(Struct, kw_only=True):
    """Several runs compared with a baseline, which is the first in `runs`."""

    by: Measure
    splits: list[Split]
    """The splits that every run has."""
    runs: list[ComparedRun]
    differences: list[Difference]
    """One for each run after the first."""
