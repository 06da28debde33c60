"""The worker's housekeeping: stale uploads, scratch folders, unused blobs and dead importers."""

import time
from contextlib import suppress

from rollscope.errors import NotFoundError, UnavailableError
from rollscope_backend.ingest.scratch_folder import clear_abandoned
from rollscope_backend.ingest.uploads.staging import uploads_of
from rollscope_backend.settings import Settings
from rollscope_db.blobs.gc import collect_garbage
from rollscope_db.job_fence import evict_silent
from rollscope_db.queries import jobs
from rollscope_db.store import Store

_EVICT_SECONDS = 10
_ABANDONED_SECONDS = 24 * 3600


def sweep(store: Store, settings: Settings) -> None:
    """Delete the files that no job will read: finished, deleted or long abandoned uploads."""
    uploads = uploads_of(store, settings)
    staged = uploads.imports()  # Before the jobs, since a job exists before its files do.
    with store.writing() as connection:
        waiting = set()
        for job in jobs.unfinished_uploads(connection):
            if job.status == "uploading" and time.time() - job.seen_at > _ABANDONED_SECONDS:
                jobs.set_status(connection, job.id, "interrupted")
            else:
                waiting.add(job.id)
    for import_id in set(staged) - waiting:
        # Under its lock, because a follower may have opened it again for its next files.
        with store.writing() as connection:
            with suppress(NotFoundError):
                job = jobs.lock_job(connection, import_id)
                if job.uploaded and job.status in ("uploading", "queued", "running"):
                    continue
            uploads.discard(import_id)
    clear_abandoned(store, settings)
    collect_garbage(store)


def keep_evicting(store: Store) -> None:
    """In a thread, because the worker itself may be waiting for a silent importer's lock."""
    while True:
        with suppress(UnavailableError):
            evict_silent(store)
        time.sleep(_EVICT_SECONDS)
