"""Uploads: receiving an import's files, previewing them, and starting the import."""

from functools import partial

from rollscope.errors import ConflictError
from rollscope.imports import Import, NewImport, Upload
from rollscope.previews import Preview
from rollscope_backend.ingest.preview import preview
from rollscope_backend.ingest.uploads.staging import StagedFile, staged_listing, uploads_of
from rollscope_backend.services.imports import checked_request, get_import
from rollscope_backend.settings import MB, Settings
from rollscope_db.queries import jobs
from rollscope_db.store import Store


class Receiver:
    """Receives one file of an upload, piece by piece, within the upload's limit."""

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
        self._check_limit(offset + size)
        self._file = staged.open(offset)

    def write(self, data: bytes) -> None:
        self._check_limit(self._file.tell() + len(data))
        self._file.write(data)

    def close(self) -> Upload:
        received = self._file.tell()
        self._file.close()
        with self._store.writing() as connection:
            jobs.add_received(connection, self._job.id, received - self._held_before)
        return Upload(received)

    def _check_limit(self, file_size: int) -> None:
        if self._job.received - self._held_before + file_size > self._settings.max_upload_mb * MB:
            raise self._settings.past_limit("The upload", "max_upload_mb")


def received_so_far(store: Store, settings: Settings, import_id: str, name: str) -> Upload:
    job = get_import(store, import_id)
    return Upload(StagedFile(uploads_of(store, settings), job.id, name).received)


def preview_upload(
    store: Store,
    settings: Settings,
    import_id: str,
    request: NewImport,
    seconds: float,
    *,
    only_if_unclear: bool,
) -> Preview:
    """The files stay, for another preview or for the import itself."""
    request = checked_request(request, needs_run=False)
    with store.reading() as connection:
        job = jobs.get_job(connection, import_id)
    if job.status != "uploading":
        raise ConflictError("This import has been started or has expired. Send the files again.")
    listing = partial(staged_listing, uploads_of(store, settings), job)
    trial = jobs.unsaved_job(request, uploaded=True)
    return preview(store, settings, trial, listing, seconds, only_if_unclear=only_if_unclear)


def discard_upload(store: Store, settings: Settings, import_id: str) -> None:
    with store.writing() as connection:
        job = jobs.get_job(connection, import_id)
        if not jobs.delete_upload(connection, job.id):
            raise ConflictError("This import has been started. Undo it instead.")
    uploads_of(store, settings).discard(job.id)


def start_import(store: Store, import_id: str, request: NewImport | None = None) -> Import:
    """Queue an import whose files have all arrived. Asking twice does no harm."""
    request = request and checked_request(request)
    with store.writing() as connection:
        if jobs.lock_job(connection, import_id).status == "uploading":
            if request:
                jobs.change_request(connection, import_id, request)
            jobs.set_status(connection, import_id, "queued")
    return get_import(store, import_id)
