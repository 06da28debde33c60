"""Starting, watching and undoing imports."""

from datetime import UTC, datetime
from functools import partial

from rollscope.errors import ConflictError, InvalidRequestError
from rollscope.imports import Import, ImportFindings, NewImport, Undone, Upload
from rollscope.previews import Preview
from rollscope.reading import ImportOptions
from rollscope.wire import printable
from rollscope_backend.catalog.runs import checked_name
from rollscope_backend.ingest import continuing
from rollscope_backend.ingest.previewing import preview
from rollscope_backend.ingest.uploads import StagedFile, staged_listing, uploads_of
from rollscope_backend.media.expiry import clear_deleted_runs
from rollscope_backend.readers.homemade.names import checked_map
from rollscope_backend.readers.homemade.reader import HomemadeReader
from rollscope_backend.readers.registry import reader_named
from rollscope_backend.settings import MB, Settings
from rollscope_db import jobs, removal, spares
from rollscope_db.jobs import Job
from rollscope_db.store import Store

_HISTORY = 100
_PROBLEMS_IN_HISTORY = 20
_MAX_SOURCE = 300
_LEAST = {
    "obs_size": 1,
    "action_size": 1,
    "descriptor_size": 0,
    "envs": 1,
    "write_position": 0,
    "episode_length": 1,
}


def check_options(options: ImportOptions) -> None:
    if checked_map(options.map) and options.format not in (None, HomemadeReader.name):
        raise InvalidRequestError(f"--map does not go with --format {options.format}.")
    if options.format:
        reader_named(options.format)
    if options.group_size is not None and options.group_size < 1:
        raise InvalidRequestError("The group size must be 1 or more.")
    for option, least in _LEAST.items():
        if (value := getattr(options, option)) is not None and not least <= value < 2**31:
            raise InvalidRequestError(f"`{option}` must be from {least} to {2**31 - 1:,}.")


def create_import(store: Store, request: NewImport, *, uploaded: bool) -> Job:
    options = request.options
    check_options(options)
    name, source = checked_name(request.run), printable(request.source[:_MAX_SOURCE])
    if request.continues is not None:
        return continuing.reopen(store, request.continues, options, uploaded=uploaded)
    with store.writing() as connection:
        return jobs.create_job(connection, name, source, options, uploaded=uploaded)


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


class Receiver:
    """Takes in one file of an upload, piece by piece, within the upload's limit."""

    def __init__(
        self, store: Store, settings: Settings, import_id: str, name: str, offset: int, size: int
    ) -> None:
        """`size` is what the sender announces, so that too much is refused before it is sent."""
        with store.reading() as connection:
            job = jobs.get_job(connection, import_id)
        if job.status != "uploading":
            raise ConflictError("This import takes no more files. Create another.")
        self._store, self._settings, self._job = store, settings, job
        staged = StagedFile(uploads_of(store, settings), job.id, name)
        self._held_before = staged.received
        self._check_room(offset + size)
        self._file = staged.open(offset)

    def write(self, data: bytes) -> None:
        self._check_room(self._file.tell() + len(data))
        self._file.write(data)

    def close(self) -> Upload:
        received = self._file.tell()
        self._file.close()
        with self._store.writing() as connection:
            jobs.add_received(connection, self._job.id, received - self._held_before)
        return Upload(received)

    def _check_room(self, file_size: int) -> None:
        if self._job.received - self._held_before + file_size > self._settings.max_upload_mb * MB:
            raise self._settings.past_limit("The upload", "max_upload_mb")


def received_so_far(store: Store, settings: Settings, import_id: str, name: str) -> Upload:
    job = get_import(store, import_id)
    return Upload(StagedFile(uploads_of(store, settings), job.id, name).received)


def preview_upload(
    store: Store,
    settings: Settings,
    import_id: str,
    options: ImportOptions,
    seconds: float,
    *,
    only_if_unclear: bool,
) -> Preview:
    """The files stay, for another preview or for the import itself."""
    check_options(options)
    with store.reading() as connection:
        job = jobs.get_job(connection, import_id)
    if job.status != "uploading":
        raise ConflictError("This import has been started or has expired. Send the files again.")
    listing = partial(staged_listing, uploads_of(store, settings), job)
    return preview(settings, listing, options, seconds, only_if_unclear=only_if_unclear)


def discard_upload(store: Store, settings: Settings, import_id: str) -> None:
    with store.writing() as connection:
        job = jobs.get_job(connection, import_id)
        if not jobs.delete_upload(connection, job.id):
            raise ConflictError("This import has been started. Undo it instead.")
    uploads_of(store, settings).discard(job.id)


def start_import(store: Store, import_id: str, request: NewImport | None = None) -> Import:
    """Queue an import whose files have all arrived. Asking twice does no harm."""
    if request:
        check_options(request.options)
    with store.writing() as connection:
        if jobs.lock_job(connection, import_id).status == "uploading":
            if request:
                name = checked_name(request.run)
                jobs.change_request(connection, import_id, name, request.options)
            jobs.set_status(connection, import_id, "queued")
    return get_import(store, import_id)


def sum_up_import(store: Store, import_id: str, findings: ImportFindings) -> Import:
    continuing.sum_up(store, import_id, findings)
    return get_import(store, import_id)


def undo_import(store: Store, settings: Settings, import_id: str) -> Undone:
    with store.writing() as connection:
        job = jobs.lock_job(connection, import_id)
        if job.status == "queued" and job.report.error:  # It may be waiting for room in vain.
            jobs.set_status(connection, job.id, "interrupted")
    with spares.freeing(store, job.run_id):
        undone = removal.undo_import(store, import_id)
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
