"""The worker's maintenance: stale uploads, scratch folders, unused blobs and stale locks."""

import time
from contextlib import suppress

from rollscope.errors import NotFoundError, UnavailableError
from rollscope_backend.ingest.scratch_folder import clear_abandoned
from rollscope_backend.ingest.uploads.staging import uploads_of
from rollscope_backend.settings import Settings
from rollscope_db.blobs.gc import collect_garbage
from rollscope_db.job_fence import terminate_stale_sessions
from rollscope_db.queries import jobs
from rollscope_db.store import Store

_STALE_CHECK_SECONDS = 10
_ABANDONED_SECONDS = 24 * 3600


def sweep(store: Store, settings: Settings) -> None:
    """Delete the files that no job will read: finished, deleted or long abandoned uploads."""
    uploads = uploads_of(store, settings)
    staged = uploads.imports()  # List these first, since a job exists before its files do.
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


def keep_terminating_stale_sessions(store: Store) -> None:
    """Run this in a thread, because the worker itself may be waiting for a stale lock."""
    while True:
        with suppress(UnavailableError):
            terminate_stale_sessions(store)
        time.sleep(_STALE_CHECK_SECONDS)
