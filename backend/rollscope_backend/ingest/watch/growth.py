"""Growing text files: where their whole lines end, and sending only the new ones."""

import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import xxhash

from rollscope.disk import writing_to
from rollscope.imports import Append
from rollscope_backend.ingest.dedup.appends import MIN_BYTES
from rollscope_backend.readers.io.streams import detect_encoding

_CHUNK = 1 << 20
_HEAD_LINES = 200
_HEAD_RECORDS = 8
"""A format is detected from this many records. A custom file's fields take all `_HEAD_LINES`."""
_EDGE_BYTES = 1 << 14
_CHECK_EVERY = 50
"""All that was sent is hashed again after this many times as long as that takes."""


def is_plain_text(path: Path) -> bool:
    """Whether the file is uncompressed UTF-8, which can be cut after any newline byte."""
    try:
        with path.open("rb") as file:
            head = file.read(4096)
    except OSError:
        return False
    return b"\0" not in head and detect_encoding(head) in ("utf-8", "utf-8-sig")


@dataclass
class Sent:
    """What has been imported of a large file, to tell whether it has only grown since."""

    size: int = 0
    digest: xxhash.xxh3_64 = field(default_factory=xxhash.xxh3_64)
    edges: bytes = b""
    check_at: float = 0.0
    is_unchecked: bool = False
    """Only its first and last bytes have been compared since it last changed."""

    def including(self, path: Path, size: int) -> "Sent | None":
        """Return the state after sending the file up to this size, unless it is small."""
        if size < MIN_BYTES:
            return None
        started, digest = time.monotonic(), self.digest.copy()
        with path.open("rb") as file:
            _feed(digest, file, self.size, size)
            check_at = self.check_at if self.size else _next_check(started)
            return Sent(size, digest, _edges(file, size), check_at, self.is_unchecked)

    def begins(self, path: Path) -> bool:
        """Tell whether the file still begins with what was sent."""
        with path.open("rb") as file:
            if _edges(file, self.size) != self.edges:
                return False
            self.is_unchecked = (started := time.monotonic()) < self.check_at
            if self.is_unchecked:
                return True
            _feed(digest := xxhash.xxh3_64(), file, 0, self.size)
        self.check_at = _next_check(started)
        return digest.digest() == self.digest.digest()

    def write_excerpt(self, path: Path, end: int, copy: Path, *, is_custom: bool) -> Append:
        """Copy the file's first lines, and its new ones up to `end`."""
        with path.open("rb") as source, writing_to(copy), copy.open("wb") as target:
            records = 0
            for _ in range(_HEAD_LINES):
                if records >= _HEAD_RECORDS and (not is_custom or source.tell() > _CHUNK):
                    break
                target.write(line := source.readline(self.size - source.tell()))
                records += line.rstrip().endswith(b"}")
            head = target.tell()
            source.seek(self.size)
            while chunk := source.read(min(_CHUNK, end - source.tell())):
                target.write(chunk)
        return Append(head, self.size)


def _feed(digest: xxhash.xxh3_64, file: IO[bytes], start: int, stop: int) -> None:
    file.seek(start)
    while chunk := file.read(min(_CHUNK, stop - file.tell())):
        digest.update(chunk)


def _edges(file: IO[bytes], size: int) -> bytes:
    digest = xxhash.xxh3_64()
    _feed(digest, file, 0, _EDGE_BYTES)
    _feed(digest, file, size - _EDGE_BYTES, size)
    return digest.digest()


def _next_check(started: float) -> float:
    now = time.monotonic()
    return now + _CHECK_EVERY * (now - started)
