"""Rendered files, kept within a size limit. The least recently used are deleted first.

A file's name begins with the runs that it shows, so that it can be deleted with any of them.
"""

import shutil
import tempfile
import threading
import time
from collections import Counter, OrderedDict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from rollscope.errors import UnavailableError
from rollscope_backend.settings import Settings
from rollscope_db.queries.runs import list_runs
from rollscope_db.store import Store

_ABANDONED_SECONDS = 24 * 3600


class RenderCache:
    def __init__(self, folder: Path, limit: float) -> None:
        self._folder = folder
        self._limit = limit
        self._pinned: Counter[str] = Counter()
        self._lock = threading.Lock()
        self._total = 0

    def path(self, name: str) -> Path:
        return self._folder / name

    def pin(self, name: str) -> bool:
        """Protect a file from eviction until it is released. Return whether it exists."""
        with self._lock:
            if name in self._sizes:
                self._sizes.move_to_end(name)
            self._pinned[name] += 1
            return self.path(name).exists()

    def release(self, name: str) -> None:
        with self._lock:
            self._pinned -= Counter([name])
            self._evict()

    @contextmanager
    def draft(self, name: str) -> Iterator[Path]:
        """Yield a path in a new folder. The file enters the cache only if the block succeeds."""
        self._folder.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._folder, ignore_cleanup_errors=True) as folder:
            draft = Path(folder, name)
            yield draft
            with self._lock:
                size, replaced = draft.stat().st_size, self._sizes.pop(name, 0)
                draft.replace(self.path(name))
                self._sizes[name] = size
                self._total += size - replaced
                self._evict()

    @cached_property
    def _sizes(self) -> OrderedDict[str, int]:
        """Oldest first."""
        found = []
        for path in self._folder.glob("*"):
            with suppress(FileNotFoundError):
                status = path.stat()
                if not path.is_dir():
                    found.append((status.st_mtime, path.name, status.st_size))
                elif time.time() - status.st_mtime > _ABANDONED_SECONDS:
                    shutil.rmtree(path, ignore_errors=True)
        self._total = sum(size for _, _, size in found)
        return OrderedDict((name, size) for _, name, size in sorted(found))

    def _evict(self) -> None:
        if self._total <= self._limit:
            return
        # The latest stays even if it is too large, or each of its ranges would render it again.
        for name in list(self._sizes)[:-1]:
            if self._total > self._limit and name not in self._pinned:
                with suppress(OSError):
                    self.path(name).unlink()
                self._total -= self._sizes.pop(name)


_MAX_RUNS_IN_NAME = 18  # As many as fit in a file name.
_CLEAR_INTERVAL_SECONDS = 60


def render_folder(settings: Settings) -> Path:
    return settings.data / "rendered"


def cache_file_name(run_keys: Iterable[str], name: str) -> str:
    return "-".join([*sorted(set(run_keys))[:_MAX_RUNS_IN_NAME], name])


def clear_deleted_runs(store: Store, settings: Settings) -> None:
    # Before the runs, which exist before their renders.
    if paths := list(render_folder(settings).glob("*-*")):
        with store.reading() as connection:
            alive = {run.key for run in list_runs(connection)}
        for path in paths:
            if not alive.issuperset(path.name.split("-")[:-1]):
                with suppress(OSError):
                    path.unlink()


def keep_clearing(store: Store, settings: Settings) -> None:
    """Periodically clear the renders of runs that were deleted on another machine."""
    while True:
        with suppress(UnavailableError, OSError):
            clear_deleted_runs(store, settings)
        time.sleep(_CLEAR_INTERVAL_SECONDS)
