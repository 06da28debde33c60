"""The spool: a folder that holds batches until the server has stored them."""

import hashlib
import os
import time
from contextlib import suppress
from pathlib import Path

from rollscope.disk import writing_to

# A batch is named LOGGER-NUMBER. Its suffix says that it waits for its own logger, was released
# for any logger to send, or was rejected by the server.
_WAITING, _RELEASED, _REJECTED = ".zip", ".left", ".refused"
_ABANDONED_SECONDS = 300


def default_folder() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("ROLLSCOPE_SPOOL") or cache / "rollscope" / "spool")


class Spool:
    """One server's batches. Loggers share it without locks, since resending a batch is safe."""

    def __init__(self, folder: Path, server: str, limit_bytes: float) -> None:
        self.folder = folder / hashlib.sha256(server.encode()).hexdigest()[:12]
        self._limit = limit_bytes

    def put(self, logger: str, number: int, content: bytes) -> None:
        """Write a batch. Raises OSError if the disk is full or the spool is at its limit."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if len(content) + sum(status.st_size for _, status in self._files()) > self._limit:
            raise OSError(f"the spool {self.folder} is at its limit of {self._limit / 1e6:g} MB")
        draft = self.folder / f"{logger}-{number:09}.draft"
        try:
            with writing_to(draft):
                draft.write_bytes(content)
            draft.replace(draft.with_suffix(_WAITING))
        finally:
            draft.unlink(missing_ok=True)

    def waiting(self, logger: str | None) -> list[Path]:
        """List the logger's own batches, and released or abandoned ones. None lists all."""
        long_ago = time.time() - _ABANDONED_SECONDS
        return [
            path
            for path, status in sorted(self._files(), key=lambda file: (file[1].st_mtime, file[0]))
            if path.suffix == _RELEASED
            or (
                path.suffix == _WAITING
                and (path.name.startswith(logger or "") or status.st_mtime < long_ago)
            )
        ]

    def release(self, logger: str) -> int:
        """Release the logger's unsent batches to the next logger, and return their number."""
        own = list(self.folder.glob(f"{logger}-*{_WAITING}"))
        for path in own:
            with suppress(FileNotFoundError):
                path.replace(path.with_suffix(_RELEASED))
        return len(own)

    def mark_rejected(self, path: Path) -> Path:
        return path.replace(path.with_suffix(_REJECTED))

    def _files(self) -> list[tuple[Path, os.stat_result]]:
        files = []
        for path in self.folder.glob("*"):
            with suppress(FileNotFoundError):  # Another logger has just sent it.
                files.append((path, path.stat()))
        return files
