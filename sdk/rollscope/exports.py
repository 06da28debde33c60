"""Asking for an export, and the line that Rollscope's own formats hold for each episode."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from msgspec import Struct, field

from rollscope.episodes import EpisodeFilters
from rollscope.model import Episode, Estimator

ExportFormat = Literal["jsonl", "archive", "chat", "pairs", "parquet", "csv"]

VERSION = 1
MEDIA_FOLDER = "media"
"""Beside the episodes in an archive. Each file is named by its SHA-256."""


@dataclass(frozen=True, kw_only=True)
class ExportQuery(EpisodeFilters):
    format: ExportFormat = "jsonl"
    limit: int | None = None
    """Only the first matches, counted before their groups are filled."""
    whole_groups: bool = False
    """Add the other members of every match's group."""
    group_where: tuple[str, ...] = ()
    """Only members of the groups that meet these conditions, as in `GroupQuery`."""
    group_sort: str | None = None
    """Only members of groups, group after group in this order."""


class ExportSize(Struct):
    episodes: int
    pairs: int
    """The groups with a best and a worst among them. Some may have no text to make a pair of."""


class ExportedNote(Struct, kw_only=True):
    author: str
    created_at: datetime
    turn: int | None = None
    text: str = ""
    tags: list[str] = []


class ExportedEpisode(Episode, kw_only=True, omit_defaults=False):
    """Stands alone, so that a file can be cut or joined at any line. `group` is the group's id."""

    rollscope_export: int
    """The format's version."""
    id: str
    run: str = ""
    estimator: Estimator = Estimator()
    advantage: float | None = None
    """Within its whole group, whether or not that was exported."""
    invalid_reward: Literal["nan", "inf", "-inf", "too_large"] | None = None
    group_label: str | None = None
    """What the source calls the group."""
    whole_group: bool = True
    """No member of its group was filtered out."""
    with_media: bool = False
    notes: list[ExportedNote] = field(default_factory=list)
    source: str = ""
    source_bytes: bytes | None = None
    """In place of `source`, where that is not UTF-8."""
