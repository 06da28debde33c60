"""What a policy does, since when, and whether the reward favours it."""

from dataclasses import KW_ONLY, dataclass
from datetime import datetime
from typing import Literal

from msgspec import Struct

from rollscope.episodes import EpisodeSummary, SearchScope
from rollscope.model import Split

FindingKind = Literal["rising", "falling", "rewarded", "penalised"]


@dataclass(frozen=True)
class TrackQuery:
    text: str
    _: KW_ONLY
    regex: bool = False
    match_case: bool = False
    within: SearchScope = "policy"


@dataclass(frozen=True)
class NewTracker:
    name: str
    query: TrackQuery


class Tracker(Struct, kw_only=True):
    id: str
    name: str
    """The filter `tracker=NAME` selects its episodes."""
    query: TrackQuery
    author: str
    created_at: datetime


class Effect(Struct):
    """The reward of matches minus that of the others, averaged over the groups that have both."""

    value: float
    low: float | None
    high: float | None
    """A 95% interval with the group as the unit. None for a single group."""
    groups: int


class StepMatches(Struct):
    train_step: int
    episodes: int
    matches: int
    groups: int
    all_match_groups: int


class Behaviour(Struct, kw_only=True):
    split: Split
    episodes: int
    scanned: int
    """Below `episodes` while a scan is under way. All figures then describe the part scanned."""
    matches: int
    first_step: int | None
    early_rate: float | None
    late_rate: float | None
    """The shares that match in the first and in the last third of the training steps."""
    mean_advantage: float | None
    effect: Effect | None
    all_match_groups: int
    """Groups of two or more in which every rollout matches. They cannot show whether it pays."""
    steps: list[StepMatches]
    examples: list[EpisodeSummary]
    """The earliest matches, each with its snippet."""


class Finding(Behaviour, kw_only=True):
    phrase: str
    kinds: list[FindingKind]
    strength: float
    """The sum of the standardised sizes of its change and of its effect on the reward."""
    tasks: int


class Discovery(Struct):
    episodes: int
    sampled: int
    """How many episodes the phrases were sought in. The findings' figures count all."""
    findings: list[Finding]
    """Strongest first."""
