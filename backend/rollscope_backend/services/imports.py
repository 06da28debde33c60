"""Creating, listing and undoing imports."""

from dataclasses import replace
from datetime import UTC, datetime

from rollscope.errors import NotFoundError
from rollscope.imports import Import, ImportFindings, NewImport, Progress, Undone
from rollscope.listing import Listing
from rollscope.previews import Preview
from rollscope.reading import ImportOptions
from rollscope.wire import printable
from rollscope_backend.ingest import rounds
from rollscope_backend.ingest.pipeline import run_import
from rollscope_backend.ingest.preview import preview
from rollscope_backend.ingest.uploads.staging import uploads_of
from rollscope_backend.readers.options import check_options
from rollscope_backend.services.media.render_cache import clear_deleted_runs
from rollscope_backend.settings import Settings
from rollscope_backend.validation import MAX_SOURCE, checked_name
from rollscope_db import undo
from rollscope_db.blobs import gc
from rollscope_db.queries import jobs
from rollscope_db.queries.jobs import Job
from rollscope_db.store import Store

_HISTORY = 100
_PROBLEMS_IN_HISTORY = 20


def create_import(store: Store, request: NewImport, *, uploaded: bool) -> Job:
    options = request.options
    check_options(options)
    name, source = checked_name(request.run), printable(request.source[:MAX_SOURCE])
    if request.continues is not None:
        return rounds.reopen(store, request.continues, options, uploaded=uploaded)
    with store.writing() as connection:
        return jobs.create_job(connection, name, source, options, uploaded=uploaded)


def import_local_files(
    store: Store,
    settings: Settings,
    listing: Listing,
    request: NewImport,
    progress: Progress | None,
) -> Import:
    """Run an import in this process, on files that need no upload."""
    job = create_import(store, request, uploaded=False)
    ended = run_import(store, settings, job, listing, progress)
    try:
        return get_import(store, job.id)
    except NotFoundError:  # The run was deleted during the import, and the job with it.
        return describe_import(replace(ended, status="failed"))


def preview_local_files(settings: Settings, listing: Listing, options: ImportOptions) -> Preview:
    check_options(options)
    return preview(settings, lambda _: listing, options)


def get_import(store: Store, import_id: str) -> Import:
    with store.reading() as connection:
        return describe_import(jobs.get_job(connection, import_id))


def list_imports(store: Store, run_id: int | None) -> list[Import]:
    """The latest ones, each with only its first problems and skipped files."""
    with store.reading() as connection:
        found = jobs.list_jobs(connection, run_id, _HISTORY)
    for job in found:
        del job.report.problems[_PROBLEMS_IN_HISTORY:], job.report.skipped[_PROBLEMS_IN_HISTORY:]
    return list(map(describe_import, found))


def merge_import_reports(store: Store, import_id: str, findings: ImportFindings) -> Import:
    rounds.merge_reports(store, import_id, findings)
    return get_import(store, import_id)


def undo_import(store: Store, settings: Settings, import_id: str) -> Undone:
    with store.writing() as connection:
        job = jobs.lock_job(connection, import_id)
        # Allow undo of a job that keeps retrying on a full disk.
        if job.status == "queued" and job.report.error:
            jobs.set_status(connection, job.id, "interrupted")
    with gc.collecting(store, job.run_id):
        undone = undo.undo_import(store, import_id)
    uploads_of(store, settings).discard(import_id)
    clear_deleted_runs(store, settings)
    return undone


def describe_import(job: Job) -> Import:
    return Import(
        id=job.id,
        run=job.run_name,
        run_id=job.run_key,
        source=job.source,
        status=job.status,
        created_at=datetime.fromtimestamp(job.created_at, UTC),
        report=job.report,
    )
