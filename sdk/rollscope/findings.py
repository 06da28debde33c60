"""What a run's reward is teaching, and what else went wrong in it."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from rollscope.audit import Check
from rollscope.behaviours import Effect
from rollscope.model import Split

RunFindingKind = Literal["behaviour", "incident", "divergence", "grader", "audit"]
Level = Literal["info", "warning", "critical"]
FindingsStatus = Literal["queued", "running", "done", "failed"]

LEVELS: tuple[Level, ...] = ("info", "warning", "critical")


class Curve(Struct):
    """A mean over training. In a long run, a point pools the steps from its own to the next."""

    label: str
    is_share: bool
    steps: list[int]
    values: list[float]
    episodes: list[int]


class Example(Struct):
    """An episode that shows a finding, with an excerpt."""

    id: str
    train_step: int | None
    reward: float | None
    task_text: str
    text: str
    """What the policy wrote: the part that the finding is about, or else its end."""


class Evidence(Struct):
    """Some episodes, to read beside others."""

    label: str
    examples: list[Example]


class RunFinding(Struct, kw_only=True):
    """Something that changed over training, that the reward pays for, or that is amiss."""

    id: str
    """The same for the same finding in a later analysis of the run."""
    kind: RunFindingKind
    level: Level
    title: str
    """One sentence, with its numbers."""
    where: list[str]
    """Conditions that list its episodes."""
    steps: tuple[int, int] | None
    """The first and last training step."""
    examples: list[str] = []
    """Episode ids, in pairs: early beside late, or without beside with."""
    episodes: int
    """How many episodes `where` lists."""
    detail: str = ""
    effect: Effect | None = None
    """The within-group reward difference, not adjusted for length."""
    early_rate: float | None = None
    late_rate: float | None = None
    """A behaviour's share of episodes, or a slice's mean reward, at the start and at the end."""
    p_value: float | None = None
    """Corrected for all that was tested. None for a count that needs no test."""
    column: str | None = None
    """The name that `Client.keep_finding` gives it. None if it cannot become a column."""
    curves: list[Curve] = []
    evidence: list[Evidence] = []


class Findings(Struct, kw_only=True):
    """The stored analysis of one split. While `status` is not `done`, it is of an earlier state."""

    status: FindingsStatus
    split: Split
    episodes: int = 0
    """How many episodes the split had when it was analysed."""
    sampled: int = 0
    """How many of them were searched for features. A finding's figures count all."""
    last_step: int | None = None
    analysed_at: datetime | None = None
    """None until the first analysis ends."""
    meaning: bool = False
    """Whether sentence embeddings were asked for."""
    failure: str | None = None
    findings: list[RunFinding] = []
    """Most important first."""
    checks: list[Check] = []
    other_split_warnings: int = 0
    """How many findings of the run's other split are warnings or critical."""
