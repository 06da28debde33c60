"""Media, addressed by the SHA-256 of their bytes."""

import re
import secrets
import shutil
import time
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Protocol
from urllib.parse import unquote

from rollscope.errors import NotFoundError, UnavailableError
from rollscope_db.durable_files import drafting, sync_folder

OWNER = "rollscope-owner"
"""The file that says which database a place belongs to."""

PENDING = "pending"

_NOTE = re.compile(r"\d+-[0-9a-f]+")
_BLOB = re.compile(r"[0-9a-f]{64}")
_S3_URL = re.compile(r"s3://[\w.-]+(/(?!\.\.?(/|$))[\w.=+-]+)*/?", re.ASCII)


class Blobs(Protocol):
    """Can be pickled, for another process on this machine."""

    url: str
    """Empty for the data folder."""
    database: str
    """The id of the database that uses them. The store sets it."""

    def put(self, contents: Mapping[str, bytes | Path]) -> None:
        """Each blob is whole or absent, and is noted as pending first."""

    def missing(self, blobs: Collection[str]) -> list[str]: ...

    def get(self, blob: str) -> bytes: ...

    def file(self, blob: str) -> Path:
        """A local file, to open at once and only to read. Video is too large to get whole."""

    def delete(self, blobs: Collection[str]) -> None: ...

    def note_pending(self, blobs: Collection[str]) -> str:
        """Record that no row may come to use these. Returns the note's name."""

    def pending(self) -> list[str]: ...

    def read_pending(self, note: str) -> list[str]: ...

    def drop_pending(self, note: str) -> None: ...

    def owner(self) -> str | None: ...

    def set_owner(self, owner: str) -> None: ...


def open_blobs(data: Path, url: str | None, cache_bytes: float, *, use_role: bool) -> Blobs:
    if url is None:
        return FolderBlobs(data / "blobs")
    if url.startswith("file:///"):
        root = Path(unquote(url.removeprefix("file://")))
        return FolderBlobs(root, root.as_uri())
    if _S3_URL.fullmatch(url):
        from rollscope_db.s3_blobs import S3Blobs

        return S3Blobs(url.rstrip("/"), data / "blob-cache", cache_bytes, use_role)
    # It is not quoted, since people do put keys in addresses.
    raise UnavailableError(
        "ROLLSCOPE_BLOB_URL should look like s3://bucket/prefix or file:///path/to/folder. Keys "
        "and the endpoint go in AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL."
    )


class FolderBlobs:
    """Implements `Blobs`."""

    def __init__(self, root: Path, url: str = "") -> None:
        self.root = root
        self.url = url
        self.database = ""

    def put(self, contents: Mapping[str, bytes | Path]) -> None:
        if not contents:
            return
        note = self.note_pending(contents)
        for blob, content in contents.items():
            self.write(blob, content, self._notes / f"{note}.draft")
        self.sync(contents)

    def write(self, blob: str, content: bytes | Path, draft: Path | None = None) -> None:
        with drafting(self._path(blob), draft) as file:
            if isinstance(content, Path):
                with content.open("rb") as source:
                    shutil.copyfileobj(source, file)
            else:
                file.write(content)

    def sync(self, blobs: Collection[str]) -> None:
        for folder in {self._path(blob).parent for blob in blobs} | {self.root}:
            sync_folder(folder)

    def missing(self, blobs: Collection[str]) -> list[str]:
        return [blob for blob in blobs if not self._path(blob).exists()]

    def get(self, blob: str) -> bytes:
        return self.file(blob).read_bytes()

    def file(self, blob: str) -> Path:
        if self.missing([blob]):
            raise NotFoundError(f"The blob {blob} is missing from {self.root}.")
        return self._path(blob)

    def delete(self, blobs: Collection[str]) -> None:
        for blob in blobs:
            self._path(blob).unlink(missing_ok=True)

    def note_pending(self, blobs: Collection[str]) -> str:
        note = new_note()
        self._notes.mkdir(parents=True, exist_ok=True)
        (self._notes / note).write_text("\n".join(blobs))
        return note

    def pending(self) -> list[str]:
        return notes_among(path.name for path in self._notes.glob("*"))

    def read_pending(self, note: str) -> list[str]:
        with suppress(FileNotFoundError):
            return blobs_in((self._notes / note).read_bytes())
        return []

    def drop_pending(self, note: str) -> None:
        for name in f"{note}.draft", note:
            (self._notes / name).unlink(missing_ok=True)

    def owner(self) -> str | None:
        with suppress(FileNotFoundError):
            return (self.root / OWNER).read_text(errors="replace").strip()
        return None

    def set_owner(self, owner: str) -> None:
        with drafting(self.root / OWNER) as draft:
            draft.write(owner.encode())
        sync_folder(self.root)

    @property
    def _notes(self) -> Path:
        return self.root / PENDING / self.database

    def _path(self, blob: str) -> Path:
        return self.root / blob_key(blob)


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
