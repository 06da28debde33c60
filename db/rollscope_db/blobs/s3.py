"""Blobs in S3, read through a bounded cache on this machine."""

import os
import threading
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from rollscope.errors import NotFoundError
from rollscope_db.atomic_files import atomic_write
from rollscope_db.blobs.base import OWNER, PENDING, blob_key, blobs_in, new_note, notes_among
from rollscope_db.blobs.s3_client import Bucket, concurrently

# Long enough for whichever process asked for a file to open it. Once open, it survives deletion.
_GRACE_SECONDS = 5
_ABANDONED_SECONDS = 24 * 3600


class S3Blobs:
    """Implements `Blobs`. Any number of processes may share the cache's folder."""

    def __init__(self, url: str, cache_folder: Path, cache_bytes: float, use_role: bool) -> None:
        self.url = url
        self.database = ""
        self.bucket = Bucket(url, use_role=use_role)
        self._folder = cache_folder
        self._limit = cache_bytes
        self._use_role = use_role
        self._unchecked = float("inf")
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[object, ...]:
        # A render worker gets this with every job. It keeps one client, and no key is pickled.
        opening = (self.url, self._folder, self._limit, self._use_role)
        return _reopened, opening, {"database": self.database}

    def put(self, contents: Mapping[str, bytes | Path]) -> None:
        if contents:
            self.note_pending(contents)
        concurrently(lambda blob: self.bucket.write(blob_key(blob), contents[blob]), contents)

    def missing(self, blobs: Collection[str]) -> list[str]:
        # Never from the cache: another machine may have deleted them.
        found = concurrently(self.bucket.has, map(blob_key, blobs))
        return [blob for blob, is_there in zip(blobs, found, strict=True) if not is_there]

    def get(self, blob: str) -> bytes:
        return self.file(blob).read_bytes()

    def file(self, blob: str) -> Path:
        path = self._folder / blob
        try:
            os.utime(path)
        except FileNotFoundError:
            with atomic_write(path) as draft:
                size = sum(map(draft.write, self.bucket.read(blob_key(blob))))
            self._make_room(size)
        return path

    def delete(self, blobs: Collection[str]) -> None:
        self.bucket.delete([blob_key(blob) for blob in blobs])
        for blob in blobs:
            (self._folder / blob).unlink(missing_ok=True)

    def note_pending(self, blobs: Collection[str]) -> str:
        note = new_note()
        self.bucket.write(f"{self._notes}/{note}", "\n".join(blobs).encode())
        return note

    def pending(self) -> list[str]:
        return notes_among(key.rpartition("/")[2] for key in self.bucket.keys(self._notes))

    def read_pending(self, note: str) -> list[str]:
        with suppress(NotFoundError):
            return blobs_in(b"".join(self.bucket.read(f"{self._notes}/{note}")))
        return []

    def drop_pending(self, note: str) -> None:
        self.bucket.delete([f"{self._notes}/{note}"])

    def owner(self) -> str | None:
        # This is the first request, so report a wrong setting at once, with no retry.
        bucket = Bucket(self.url, use_role=self._use_role, retries=1)
        with suppress(NotFoundError):
            return b"".join(bucket.read(OWNER)).decode(errors="replace").strip()
        return None

    def set_owner(self, owner: str) -> None:
        self.bucket.write(OWNER, owner.encode())

    @property
    def _notes(self) -> str:
        return f"{PENDING}/{self.database}"

    def _make_room(self, added: int) -> None:
        """The folder is measured only after each twentieth of the limit has been added."""
        with self._lock:
            self._unchecked += added
            if self._unchecked < self._limit / 20:
                return
            self._unchecked = 0
            found = []
            for path in self._folder.iterdir():
                with suppress(FileNotFoundError):
                    status = path.stat()
                    found.append((status.st_mtime, status.st_size, path))
            excess = sum(size for _, size, _ in found) - self._limit
            for _, size, path in sorted(found):
                if excess <= 0:
                    break
                spared = _ABANDONED_SECONDS if path.name.startswith(".") else _GRACE_SECONDS
                with suppress(OSError):
                    if time.time() - path.stat().st_mtime > spared:
                        path.unlink()
                        excess -= size


@cache
def _reopened(url: str, cache_folder: Path, cache_bytes: float, use_role: bool) -> S3Blobs:
    return S3Blobs(url, cache_folder, cache_bytes, use_role)
