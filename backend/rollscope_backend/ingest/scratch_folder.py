"""Where an import unpacks its archives."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rollscope_backend.settings import Settings
from rollscope_db.queries.jobs import Job, running_jobs
from rollscope_db.store import Store

# Far longer than the heartbeat's timeout: a suspended importer still needs its files.
_SILENT_SECONDS = 24 * 3600


@contextmanager
def scratch_folder(store: Store, settings: Settings, job: Job) -> Iterator[Path]:
    """Yield a folder beside the store, since the system's temporary folder is often in memory."""
    clear_abandoned(store, settings)
    _root(settings).mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(
        prefix=f"{job.id}-{job.attempt}-", dir=_root(settings), ignore_cleanup_errors=True
    ) as folder:
        yield Path(folder)


def clear_abandoned(store: Store, settings: Settings) -> None:
    """An importer that is killed leaves its folder behind, with whatever it had unpacked."""
    folders = list(_root(settings).glob("*"))  # First, since jobs exist before their folders.
    with store.reading() as connection:
        running = running_jobs(connection)
    since = time.time() - _SILENT_SECONDS
    in_use = tuple(f"{job.id}-{job.attempt}-" for job in running if job.seen_at > since)
    for folder in folders:
        if not folder.name.startswith(in_use):
            shutil.rmtree(folder, ignore_errors=True)


def _root(settings: Settings) -> Path:
    return settings.data / "unpacked"
