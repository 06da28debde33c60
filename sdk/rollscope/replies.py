"""What the API and the commands answer with."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from rollscope.model import Estimator, FrameStream, Message, Outcome, Series, Split, TokenTrace
from rollscope.reading import Problem
from rollscope.team import Note

Signal = Literal["mixed", "all_wrong", "all_right", "tied", "single"]
"""What a group can teach. Only `mixed` has rewards that differ; `single` has under two scored."""

FieldKind = Literal["number", "flag", "choice", "text"]


class Health(Struct):
    status: Literal["ok"]
    version: str


class Run(Struct, kw_only=True):
    id: str
    """Stays the same when the run is renamed."""
    name: str
    description: str
    formats: list[str]
    episodes: int
    groups: int
    first_step: int | None
    last_step: int | None
    split: Split
    """What the mean and the rate describe: `train`, unless the run holds only `eval`."""
    mean_reward: float | None
    min_reward: float | None
    max_reward: float | None
    """Over both splits."""
    success_rate: float | None
    estimator: Estimator
    producer_estimator: Estimator
    formula: str
    created_at: datetime
    updated_at: datetime
    arrived: int = 0
    version: int = 0
    """Both as in `Arrivals`, when these totals were taken."""


class Arrivals(Struct):
    """Whether a run has changed."""

    id: str
    arrived: int
    """How many episodes it has ever been given, those since removed included."""
    version: int
    """Rises whenever an episode is revised or removed."""


class Field(Struct):
    """Something that a run's episodes can be filtered and sorted by."""

    name: str
    kind: FieldKind
    choices: list[str] = []


class Snippet(Struct):
    before: str
    match: str
    after: str


class EpisodeSummary(Struct, kw_only=True):
    id: str
    run: str
    train_step: int | None
    split: Split
    task: str | None
    task_text: str | None
    """Shortened in lists."""
    group: str | None
    """The id of its group."""
    reward: float | None
    advantage: float | None
    logged_advantage: float | None
    advantage_disagrees: bool | None = None
    """The two differ by more than rounding explains. Null unless both are known."""
    turns: int
    frames: int
    chars: int | None
    """The length of what the policy wrote, in characters."""
    outcome: Outcome
    stop_reason: str | None
    success: bool | None
    partial: bool
    """Its beginning or end is missing, so it is left out of reward statistics."""
    metrics: dict[str, float]
    invalid_reward: str | None
    """`nan`, `inf`, `-inf` or `too_large`, where the source's reward was no usable number."""
    ending: str
    """The last words of the policy."""
    tags: list[str] = []
    """Those of all its notes."""
    snippet: Snippet | None = None
    """The first match of the search."""


class EpisodePage(Struct):
    total: int
    """How many episodes match, on all pages."""
    episodes: list[EpisodeSummary]
    unsearched: int = 0
    """Episodes that a search with `seconds` has yet to reach. `total` is final once this is 0."""


class Member(Struct):
    """One rollout of a group, in brief."""

    id: str
    reward: float | None
    advantage: float | None


class EpisodeDetail(EpisodeSummary, kw_only=True):
    run_id: str
    messages: list[Message]
    frame_streams: list[FrameStream]
    series: list[Series]
    traces: list[TokenTrace]
    reference: str | None
    components: list[str]
    info: dict[str, str]
    inferred: dict[str, str]
    notes: list[Note]
    siblings: list[Member]
    """Its whole group, itself included, best first."""
    formula: str
    disagreement: str | None = None
    """The likely cause, where its group's logged and recomputed advantages disagree."""
    file: str
    """The file that it was first read from."""
    line: int | None


class SeriesValues(Struct):
    """Some columns of one series, whole and exact. A value that is not finite is null."""

    first_turn: int
    labels: list[str]
    columns: list[list[float | None]]


class TraceValues(Struct, kw_only=True):
    """One token trace. A channel that was not logged is null, as is a value that is not finite."""

    turn: int | None
    length: int
    notes: list[str]
    ids: list[int] | None = None
    texts: list[str] | None = None
    """As logged, else from the run's tokenizer."""
    loss_mask: list[int] | None = None
    log_probs: list[float | None] | None = None
    """As logged, so with filler under mask 0."""
    training_log_probs: list[float | None] | None = None
    entropy: list[float | None] | None = None
    advantage: list[float | None] | None = None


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


class Bargaining(Struct, kw_only=True):
    """Of the negotiations in a set of episodes."""

    episodes: int
    decided: int
    """How many are known to have ended with a deal or without, which the rate divides by."""
    deals: int
    deal_rate: float | None
    priced: int
    """The deals whose price is known."""
    price_mean: float | None
    price_min: float | None
    price_max: float | None
    rounds_mean: float | None
    """Over the decided ones."""
    graded: int
    score_mean: float | None


class Statistics(Struct, kw_only=True):
    """Of a set of episodes. Reward figures leave out unscored and partial ones."""

    episodes: int
    scored: int
    reward_mean: float | None
    reward_spread: float | None
    reward_min: float | None
    reward_max: float | None
    judged: int
    """How many have a verdict, which is what the success rate divides by."""
    success_rate: float | None
    length: float | None
    outcomes: dict[str, int]
    components: dict[str, float | None]
    """Each one's mean over the episodes that have it."""
    groups: dict[Signal, int]
    stop_reasons: dict[str, int]
    """Episodes for each of the most frequent causes."""
    actions: dict[str, int]
    """The policy's actions on a screen, by kind."""
    bargaining: Bargaining | None


class StepStatistics(Statistics, kw_only=True):
    train_step: int


class TaskStatistics(Statistics, kw_only=True):
    task: str
    task_text: str | None


class Bin(Struct):
    low: float
    high: float
    count: int
    where: list[str]
    """The conditions that select exactly these episodes."""


class Overview(Struct, kw_only=True):
    split: Split
    splits: dict[Split, int]
    """The number of episodes in each."""
    total: Statistics
    steps: list[StepStatistics]
    eval_steps: list[StepStatistics]
    """Evaluation beside training. Empty when the overview is of `eval` itself."""
    without_step: int
    unscored: int
    partial: int
    uneven_groups: int
    length_field: str
    """What `length` measures: `metrics.response_tokens`, `chars` or `turns`."""
    reward_bins: list[Bin]
    length_bins: list[Bin]
    descriptors: int
    """The number of dimensions of the descriptor space, or 0."""
    task_count: int
    tasks: list[TaskStatistics]
    """The most frequent tasks."""


class DescriptorPoint(Struct):
    id: str
    x: float
    y: float | None
    reward: float


class DescriptorMap(Struct):
    """Where a quality-diversity run's whole, scored episodes ended."""

    episodes: int
    points: list[DescriptorPoint]
    """Worst first. Of very many episodes, only the best in each cell of a grid."""


class Format(Struct):
    name: str
    """What `--format` calls it."""
    title: str


class FormatReport(Format):
    files: int = 0
    episodes: int = 0
    grouping: list[str] = []
    """How groups were formed. Empty where the source has none."""


class SkippedFile(Struct):
    file: str
    reason: str


class ImportReport(Struct, kw_only=True):
    """The lists are capped. The counts are always whole."""

    new: int = 0
    updated: int = 0
    existing: int = 0
    formats: list[FormatReport] = []
    notes: list[str] = []
    problem_count: int = 0
    problems: list[Problem] = []
    skipped_count: int = 0
    skipped: list[SkippedFile] = []
    bytes_read: int = 0
    bytes_total: int = 0
    error: str | None = None
    """Why the import stopped early, or read nothing."""

    @property
    def episodes(self) -> int:
        return self.new + self.updated + self.existing


ImportStatus = Literal["uploading", "queued", "running", "done", "failed", "interrupted", "undone"]


class Import(Struct, kw_only=True):
    id: str
    run: str
    run_id: str | None
    """None until the first episode is stored."""
    source: str
    status: ImportStatus
    created_at: datetime
    report: ImportReport

    @property
    def is_active(self) -> bool:
        return self.status in ("uploading", "queued", "running")


class Upload(Struct):
    received: int
    """How many bytes of the file the server holds. An upload resumes from there."""


class Undone(Struct):
    removed: int
    kept: int
    """Episodes that another import supplied too."""
    run_deleted: bool
