"""A run's statistics: in total, by training step and by task."""

from msgspec import Struct

from rollscope.groups import Signal
from rollscope.model import Split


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
