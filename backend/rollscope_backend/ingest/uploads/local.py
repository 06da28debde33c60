"""Uploads that wait in a folder."""

import io
import json
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from rollscope.disk import writing_to
from rollscope_db.atomic_files import atomic_write, sync_folder


class FolderUploads:
    """Implements `Uploads`."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def imports(self) -> list[str]:
        with suppress(FileNotFoundError):
            return [folder.name for folder in self._root.iterdir()]
        return []

    def received(self, import_id: str, file: str) -> int:
        path = self._root / import_id / f"{file}.data"
        return path.stat().st_size if path.exists() else 0

    def open(self, import_id: str, file: str, name: str, offset: int) -> "_SyncedFile":
        path = self._root / import_id / f"{file}.data"
        if not path.exists():
            with atomic_write(path.with_suffix(".name")) as draft:
                draft.write(json.dumps(name).encode())
            path.touch()
            sync_folder(path.parent)
            sync_folder(self._root)
        stream = _SyncedFile(io.FileIO(path, "r+"))
        stream.truncate(offset)
        stream.seek(offset)
        return stream

    def fetch(self, import_id: str, scratch: Path) -> dict[str, Path]:
        paths = (self._root / import_id).glob("*.data")
        return {json.loads(path.with_suffix(".name").read_text()): path for path in paths}

    def discard(self, import_id: str) -> None:
        shutil.rmtree(self._root / import_id, ignore_errors=True)


class _SyncedFile(io.BufferedWriter):
    """A piece is acknowledged once it is closed, so it must be on disk by then."""

    def write(self, data: Any, /) -> int:
        with writing_to(self.name):
            return super().write(data)

    def close(self) -> None:
        with writing_to(self.name):
            try:
                if not self.closed:
                    self.flush()
                    os.fsync(self.fileno())
            finally:
                super().close()
