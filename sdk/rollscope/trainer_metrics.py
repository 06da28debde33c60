"""The trainer's own metrics: named numbers by training step, such as entropy or gradient norm."""

from typing import Literal

from msgspec import Struct

from rollscope.model import Split

MetricKind = Literal["entropy", "kl", "update_kl", "sampler_kl", "grad_norm", "clip_fraction"]
"""The KLs are to the reference policy, to the policy before the update, and to the sampler."""

NotFinite = Literal["nan", "inf", "-inf"]


class TrainerMetric(Struct, kw_only=True):
    """A summary of one series."""

    name: str
    """As it was logged. Its folder or file comes first if several of them log that name."""
    kind: MetricKind | None
    """Inferred from the name. Where several names fit one kind, only the best has it."""
    split: Split
    """`eval` if its name or its folder says so."""
    points: int
    first_step: int
    last_step: int
    last_value: float | None
    """None if it is NaN or infinite."""
    not_finite: int
    """How many of its points are NaN or infinite."""
    superseded: int
    """How many more were logged, but written anew or abandoned at a restart."""
    axis_warning: str | None = None
    """Why its steps may not be those of the run's episodes."""


class TrainerMetrics(Struct):
    """The series of one run, in order of name."""

    version: int
    """Rises whenever points are added or removed."""
    metrics: list[TrainerMetric]


class MetricSeries(Struct):
    """The points of one series, in order of step."""

    name: str
    steps: list[int]
    values: list[float | None]
    """None where the trainer logged NaN or an infinity."""
    not_finite: dict[int, NotFinite]
    """What it logged at those steps."""


class MetricPoint(Struct):
    """One value of one series."""

    name: str
    train_step: int
    value: float | None
    not_finite: NotFinite | None
    """What the trainer logged, where `value` is None."""
