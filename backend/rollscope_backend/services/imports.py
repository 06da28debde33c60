"""Creating, previewing and listing imports."""

from dataclasses import replace
from datetime import UTC, datetime

from rollscope.errors import InvalidRequestError, NotFoundError, UnavailableError
from rollscope.imports import Forecast, Import, ImportFindings, NewImport, Progress, Round
from rollscope.listing import Listing
from rollscope.previews import Preview
from rollscope.wire import printable
from rollscope_backend.ingest import rounds
from rollscope_backend.ingest.file_list import existing_run
from rollscope_backend.ingest.preview import preview
from rollscope_backend.jobs.imports import import_and_scan
from rollscope_backend.readers.options import check_options
from rollscope_backend.settings import Settings
from rollscope_backend.validation import MAX_SOURCE, checked_name
from rollscope_db.queries import jobs
from rollscope_db.queries.jobs import Job
from rollscope_db.store import Store

_HISTORY = 100
_PROBLEMS_IN_HISTORY = 20


def create_import(store: Store, request: NewImport, *, uploaded: bool) -> Job:
    request = checked_request(request)
    if request.continues is not None:
        return rounds.reopen(store, request.continues, request, uploaded=uploaded)
    with store.writing() as connection:
        return jobs.create_job(connection, request, uploaded=uploaded)


def checked_request(request: NewImport, *, needs_run: bool = True) -> NewImport:
    check_options(request.options)
    if any(min(one.head, one.offset) < 0 for one in request.appends.values()):
        raise InvalidRequestError("In `appends`, `head` and `offset` must be 0 or more.")
    name = checked_name(request.run) if request.run or needs_run else ""
    return replace(request, run=name, source=printable(request.source[:MAX_SOURCE]))


def import_local_files(
    store: Store,
    settings: Settings,
    listing: Listing,
    request: NewImport,
    progress: Progress | None,
) -> Import:
    """Run an import in this process, on files that need no upload."""
    job = create_import(store, request, uploaded=False)
    ended = import_and_scan(store, settings, job, listing, progress)
    # Not the stored report: on a full disk, saving the last one fails too.
    try:
        with store.reading() as connection:
            stored = jobs.get_job(connection, job.id)
    except (NotFoundError, UnavailableError) as error:  # As when the run has been deleted.
        ended.report.error = ended.report.error or str(error)
        return describe_import(replace(ended, status="failed"))
    status = "undone" if stored.status == "undone" else ended.status
    return describe_import(replace(stored, status=status, report=ended.report))


def preview_local_files(
    store: Store, settings: Settings, listing: Listing, request: NewImport
) -> Preview:
    job = jobs.unsaved_job(checked_request(request, needs_run=False), uploaded=False)
    return preview(store, settings, job, lambda _: listing)


def forecast_local_files(
    store: Store, settings: Settings, listing: Listing, request: NewImport
) -> Forecast:
    job = jobs.unsaved_job(checked_request(request), uploaded=False)
    if existing_run(store, job) is None:
        return Forecast()
    found = preview(store, settings, job, lambda _: listing, 0, only_if_unclear=True)
    return found.forecast or Forecast()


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


def list_rounds(store: Store, import_id: str) -> list[Round]:
    return rounds.list_rounds(store, import_id)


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
