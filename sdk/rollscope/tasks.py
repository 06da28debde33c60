"""How each task fares over training, and from one run to another."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

from msgspec import Struct

from rollscope.episodes import EpisodeSummary
from rollscope.model import Split

TaskKind = Literal[
    "learned", "regressed", "unstable", "never_solved", "always_solved", "seen_once", "unscored"
]
Measure = Literal["reward", "success"]

MAX_COMPARED_RUNS = 8


@dataclass(frozen=True, kw_only=True)
class TaskQuery:
    split: Split | None = None
    solved_above: float | None = None
    """Count a reward above this as solved, whatever the verdicts say."""
    kind: TaskKind | None = None
    sort: str | None = None
    """`episodes`, `visits`, `mean_reward`, `solved_rate` or `change`; `-` reverses it."""
    offset: int = 0
    limit: int = 50


@dataclass(frozen=True)
class ComparisonQuery:
    runs: tuple[str, ...]
    """The first is the baseline."""
    _: KW_ONLY
    split: Split | None = None
    by: Measure = "reward"
    limit: int = 10
    """How many improved and how many regressed tasks to list."""


class Tally(Struct, kw_only=True):
    """A task's episodes in a range of training steps. The steps are None where they have none."""

    first_step: int | None
    last_step: int | None
    episodes: int
    mean_reward: float | None
    judged: int
    """How many are known to be solved or not."""
    solved: int


class TaskSummary(Struct, kw_only=True):
    task: str
    task_text: str | None
    kind: TaskKind
    solved_inferred: bool
    """Solved is read from its rewards, and not from verdicts."""
    visits: int
    """The training steps at which it has judged episodes."""
    episodes: int
    mean_reward: float | None
    solved_rate: float | None
    early: Tally | None
    late: Tally | None
    """The first and the last third of its visits. None with fewer than two."""
    change: float | None
    """The share solved late minus the share solved early."""
    p_value: float | None
    """Fisher's exact test, one-sided in the direction of the change."""
    pass_at_k: dict[int, float | None]
    """At its latest visit. None where that has fewer than k judged episodes."""
    cells: list[Tally]
    """Its row of the map: one for each span in which it has episodes."""


class Span(Struct):
    first_step: int
    last_step: int


class PassAtK(Struct):
    k: int
    tasks: int
    """How many have k judged episodes or more at their latest visit."""
    latest: float | None
    """The mean over those."""
    curve: list[float | None]
    """The mean over the visits in each of the map's spans."""


class TaskMap(Struct, kw_only=True):
    split: Split
    splits: list[Split]
    tasks: int
    recurring: int
    """How many tasks have two visits or more."""
    without_task: int
    """Episodes that name no task, and are left out."""
    kinds: dict[TaskKind, int]
    solved_rule: str
    solved_inferred: bool
    spans: list[Span]
    pass_at_k: list[PassAtK]
    total: int
    """How many tasks are of the kind asked for, on all pages."""
    rows: list[TaskSummary]


class TaskDetail(TaskSummary, kw_only=True):
    split: Split
    splits: list[Split]
    """Those that hold this task."""
    solved_rule: str
    history: list[Tally]
    """One for each training step."""
    first_rollouts: list[EpisodeSummary]
    last_rollouts: list[EpisodeSummary]
    """Of its first and last visit, best first, thinned evenly. With one visit, only the last."""


class CurvePoint(Struct):
    train_step: int
    episodes: int
    mean_reward: float | None
    success_rate: float | None
    length: float | None


class ComparedRun(Struct, kw_only=True):
    id: str
    name: str
    split: Split
    episodes: int
    tasks: int
    mean_reward: float | None
    success_rate: float | None
    length_field: str
    steps: list[CurvePoint]


class Standing(Struct):
    """Where a task ended up in one run: over the last third of its visits."""

    value: float
    episodes: int
    """How many episodes the value is the mean of."""
    first_step: int | None
    last_step: int | None


class TaskChange(Struct, kw_only=True):
    task: str
    task_text: str | None
    text_differs: bool
    """The runs give this name to different texts, so it may not be the same problem."""
    baseline: Standing
    other: Standing
    change: float


class Difference(Struct, kw_only=True):
    """One run against the baseline."""

    run: str
    run_id: str
    shared: int
    compared: int
    """The shared tasks that have the measure in both runs."""
    higher: int
    lower: int
    mean_change: float | None
    low: float | None
    high: float | None
    """A 95% interval with the task as the unit."""
    improved: list[TaskChange]
    regressed: list[TaskChange]
    """The largest change first."""


class Comparison(Struct, kw_only=True):
    by: Measure
    splits: list[Split]
    """Those that every run has."""
    runs: list[ComparedRun]
    differences: list[Difference]
    """One for each run after the first."""
