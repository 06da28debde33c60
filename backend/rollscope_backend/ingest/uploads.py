"""Files that wait on the server for their import to run."""

import json
import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import IO

from rollscope.errors import ConflictError, InvalidRequestError
from rollscope.listing import Listing, is_clutter
from rollscope.wire import printable
from rollscope_backend.ids import key_of
from rollscope_backend.settings import Settings

_MAX_NAME = 4096


class Staging:
    """One import's folder. Files are saved under hashes, so their names never touch the disk."""

    def __init__(self, settings: Settings, import_id: str) -> None:
        self._folder = _root(settings) / import_id

    def received(self, name: str) -> int:
        path = self._path(name)
        return path.stat().st_size if path.exists() else 0

    def open(self, name: str, offset: int) -> IO[bytes]:
        """For writing from `offset` on. A piece that is sent twice just overwrites itself."""
        path = self._path(name)
        if offset > (received := self.received(name)):
            raise ConflictError(f"{name}: only {received} bytes have arrived. Resume from there.")
        self._folder.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".name").write_text(json.dumps(_checked(name)))
        path.touch()
        stream = path.open("r+b")
        stream.truncate(offset)
        stream.seek(offset)
        return stream

    def listing(self) -> Listing:
        paths = {
            json.loads(path.with_suffix(".name").read_text()): path
            for path in self._folder.glob("*.data")
        }
        return Listing({name: path for name, path in paths.items() if not is_clutter(name)})

    def discard(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _path(self, name: str) -> Path:
        return self._folder / f"{key_of(_checked(name)):016x}.data"


def staged_imports(settings: Settings) -> Collection[str]:
    with suppress(FileNotFoundError):
        return [folder.name for folder in _root(settings).iterdir()]
    return []


def _root(settings: Settings) -> Path:
    return settings.data / "uploads"


def _checked(name: str) -> str:
    parts = [part for part in name.replace("\\", "/").split("/") if part not in ("", ".")]
    if not parts or ".." in parts or len(name) > _MAX_NAME:
        raise InvalidRequestError(
            f"{name[:200]!r} is no path within an import. Use one like rollouts/12.jsonl."
        )
    return printable("/".join(parts))
