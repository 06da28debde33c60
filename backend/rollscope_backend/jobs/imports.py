"""Imports as jobs. One is done only when the run's scans have covered its episodes."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from rollscope.imports import Progress
from rollscope.listing import Listing
from rollscope_backend.ingest.pipeline import run_import
from rollscope_backend.ingest.uploads.staging import staged_listing, uploads_of
from rollscope_backend.jobs.maintenance import sweep
from rollscope_backend.jobs.scans.job import update_scans
from rollscope_backend.settings import Settings
from rollscope_db.errors import OutageError
from rollscope_db.job_fence import set_idle_timeout, terminate_stale_sessions
from rollscope_db.queries import jobs
from rollscope_db.queries.jobs import Job
from rollscope_db.store import Store

_MAX_DEATHS = 5


def import_and_scan(
    store: Store,
    settings: Settings,
    job: Job,
    listing: Listing | Callable[[Path], Listing],
    progress: Progress | None = None,
) -> Job:
    scan = partial(update_scans, store, settings, take_over=True)
    return run_import(store, settings, job, listing, progress, then=scan)


def import_next_upload(store: Store, settings: Settings) -> bool:
    """Run the next import, if there is one. Raises OutageError if it had to be put back."""
    with store.reading() as connection:
        if not jobs.has_work(connection):
            return False
    terminate_stale_sessions(store)
    with store.writing() as connection:
        set_idle_timeout(connection)
        job = jobs.claim_job(connection)
        if job and job.deaths >= _MAX_DEATHS:
            job.report.error = "The importer keeps dying on these files. It may be out of memory."
            jobs.save_report(connection, job, job.report, "failed")
    if job and job.deaths < _MAX_DEATHS:
        listing = partial(staged_listing, uploads_of(store, settings), job)
        ended = import_and_scan(store, settings, job, listing)
        if ended.status == "queued":
            raise OutageError(f"Import {job.id} is back in the queue. {ended.report.error}")
    sweep(store, settings)
    return job is not None
