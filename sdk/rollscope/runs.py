"""A run's totals, and what can be changed about it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from msgspec import Struct

from rollscope.model import Estimator, Split


@dataclass(frozen=True, kw_only=True)
class RunChange:
    """Fields left out stay as they are."""

    name: str | None = None
    description: str | None = None
    estimator: Estimator | Literal["producer"] | None = None
    """`producer` goes back to the formula of the trainer that wrote the files."""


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
    has_tasks: bool
    has_policy_text: bool
    """Whether there is anything in which to track a phrase."""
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
