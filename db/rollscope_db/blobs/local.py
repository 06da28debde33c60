"""Blobs in a local folder."""

import shutil
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from rollscope.disk import writing_to
from rollscope.errors import NotFoundError
from rollscope_db.atomic_files import atomic_write, sync_folder
from rollscope_db.blobs.base import OWNER, PENDING, blob_key, blobs_in, new_note, notes_among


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
        with atomic_write(self._path(blob), draft) as file:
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
        with writing_to(self._notes / note):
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
        with atomic_write(self.root / OWNER) as draft:
            draft.write(owner.encode())
        sync_folder(self.root)

    @property
    def _notes(self) -> Path:
        return self.root / PENDING / self.database

    def _path(self, blob: str) -> Path:
        return self.root / blob_key(blob)
