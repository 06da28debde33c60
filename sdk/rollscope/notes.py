"""Notes and tags on episodes."""

from dataclasses import KW_ONLY, dataclass
from datetime import datetime

from msgspec import Struct


@dataclass(frozen=True, kw_only=True)
class NoteQuery:
    tag: str | None = None
    author: str | None = None
    search: str = ""
    offset: int = 0
    limit: int = 50


@dataclass(frozen=True)
class NewNote:
    text: str = ""
    _: KW_ONLY
    tags: tuple[str, ...] = ()
    turn: int | None = None
    """None: about the whole episode."""


class Note(Struct, kw_only=True):
    id: str
    episode: str
    turn: int | None
    author: str
    created_at: datetime
    text: str
    tags: list[str]


class NotePage(Struct):
    total: int
    notes: list[Note]
    """Newest first."""
