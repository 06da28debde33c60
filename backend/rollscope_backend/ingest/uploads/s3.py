"""Uploads that wait in S3, so that any server can take a piece and any worker the import.

An object cannot be appended to, so each piece is one: `uploads/IMPORT/FILE/START-END`.
"""

import json
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from rollscope.disk import writing_to
from rollscope.errors import ConflictError
from rollscope_db.blobs.s3_client import Bucket, concurrently

_ROOT = "uploads"
_NAME = "name"


class _Piece(NamedTuple):
    start: int
    end: int
    key: str


class BucketUploads:
    """Implements `Uploads`."""

    def __init__(self, bucket: Bucket, spool: Path) -> None:
        self._bucket = bucket
        self._spool = spool

    def imports(self) -> list[str]:
        return self._bucket.folders(_ROOT)

    def received(self, import_id: str, file: str) -> int:
        return _reach(_pieces(self._bucket.keys(f"{_ROOT}/{import_id}/{file}")))

    def open(self, import_id: str, file: str, name: str, offset: int) -> "_Draft":
        folder = f"{_ROOT}/{import_id}/{file}"
        keys = self._bucket.keys(folder)
        if f"{folder}/{_NAME}" not in keys:
            self._bucket.write(f"{folder}/{_NAME}", json.dumps(name).encode())
        # Now, not at the end: a request that hangs must not delete what its retry has sent since.
        self._bucket.delete([piece.key for piece in _pieces(keys) if piece.start >= offset])
        return _Draft(self._bucket, folder, offset, self._spool)

    def fetch(self, import_id: str, scratch: Path) -> dict[str, Path]:
        files = defaultdict(list)
        for key in self._bucket.keys(f"{_ROOT}/{import_id}"):
            files[key.rpartition("/")[0]].append(key)
        target = Path(tempfile.mkdtemp(dir=scratch))

        def join(folder: str) -> tuple[str, Path]:
            name = json.loads(b"".join(self._bucket.read(f"{folder}/{_NAME}")))
            path = target / f"{folder.rpartition('/')[2]}.data"
            with writing_to(path), path.open("wb") as file:
                for piece in _pieces(files[folder]):
                    if piece.start > file.tell():
                        raise ConflictError(
                            f"{name}: bytes from {file.tell():,} on are lost. Upload it again."
                        )
                    file.seek(piece.start)
                    file.writelines(self._bucket.read(piece.key))
                file.truncate()
            return name, path

        return dict(concurrently(join, files))

    def discard(self, import_id: str) -> None:
        self._bucket.delete(self._bucket.keys(f"{_ROOT}/{import_id}"))


class _Draft:
    """A piece on this machine's disk, until it is closed."""

    def __init__(self, bucket: Bucket, folder: str, start: int, spool: Path) -> None:
        self._bucket = bucket
        self._folder = folder
        self._start = start
        self._spool = spool
        # It has no name, so a killed server leaves nothing behind. `close` closes it.
        self._file = tempfile.TemporaryFile(dir=spool)  # noqa: SIM115

    def write(self, data: bytes, /) -> int:
        with writing_to(self._spool):
            return self._file.write(data)

    def tell(self) -> int:
        return self._start + self._file.tell()

    def close(self) -> None:
        with writing_to(self._spool), self._file as file:
            key = f"{self._folder}/{self._start}-{self.tell()}"
            file.seek(0)
            self._bucket.write(key, file)


def _pieces(keys: Iterable[str]) -> list[_Piece]:
    """In order. Each replaces what the earlier ones hold from its start on.

    Where two begin together, the shorter was cut off and the longer is its retry.
    """
    spans = ((key.rpartition("/")[2].split("-"), key) for key in keys if not key.endswith(_NAME))
    return sorted(_Piece(int(start), int(end), key) for (start, end), key in spans)


def _reach(pieces: list[_Piece]) -> int:
    end = 0
    for piece in pieces:
        if piece.start > end:
            break
        end = piece.end
    return end
