"""Media, addressed by the SHA-256 of their bytes."""

import re
import secrets
import time
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Protocol

OWNER = "rollscope-owner"
"""The file that names the database which owns a blob location."""

PENDING = "pending"

_NOTE = re.compile(r"\d+-[0-9a-f]+")
_BLOB = re.compile(r"[0-9a-f]{64}")


class Blobs(Protocol):
    """Can be pickled, for another process on this machine."""

    url: str
    """Empty for the data folder."""
    database: str
    """The id of the database that uses them. The store sets it."""

    def put(self, contents: Mapping[str, bytes | Path]) -> None:
        """Store blobs atomically, after listing them as pending."""

    def missing(self, blobs: Collection[str]) -> list[str]: ...

    def get(self, blob: str) -> bytes: ...

    def file(self, blob: str) -> Path:
        """A local file, to open at once and only to read. Video is too large to get whole."""

    def delete(self, blobs: Collection[str]) -> None: ...

    def note_pending(self, blobs: Collection[str]) -> str:
        """List these for garbage collection, in case no row uses them. Return the list's name."""

    def pending(self) -> list[str]: ...

    def read_pending(self, note: str) -> list[str]: ...

    def drop_pending(self, note: str) -> None: ...

    def owner(self) -> str | None: ...

    def set_owner(self, owner: str) -> None: ...


def blob_key(blob: str) -> str:
    """The same in a folder and in a bucket, so that copying moves a store."""
    return f"{blob[:2]}/{blob}"


def new_note() -> str:
    return f"{int(time.time())}-{secrets.token_hex(8)}"


def noted_at(note: str) -> int:
    return int(note.partition("-")[0])


def notes_among(names: Iterable[str]) -> list[str]:
    return sorted(filter(_NOTE.fullmatch, names))


def blobs_in(note: bytes) -> list[str]:
    """A full disk can cut a note short."""
    return _BLOB.findall(note.decode(errors="replace"))
