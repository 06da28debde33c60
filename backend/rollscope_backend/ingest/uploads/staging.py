"""Uploaded files that wait for their import, kept with the blobs, which any worker can read."""

from pathlib import Path
from typing import Protocol

from rollscope.errors import ConflictError, InvalidRequestError, UnavailableError
from rollscope.listing import Listing, is_clutter
from rollscope.wire import printable
from rollscope_backend.ids import key_of
from rollscope_backend.ingest.uploads.local import FolderUploads
from rollscope_backend.settings import Settings
from rollscope_db.blobs.local import FolderBlobs
from rollscope_db.queries.jobs import Job
from rollscope_db.store import Store

_MAX_NAME = 4096


class Draft(Protocol):
    def write(self, data: bytes, /) -> int: ...

    def tell(self) -> int: ...

    def close(self) -> None: ...


class Uploads(Protocol):
    """Storage for uploads. `file` is a hash of the name, so that names never become paths."""

    def imports(self) -> list[str]: ...

    def received(self, import_id: str, file: str) -> int: ...

    def open(self, import_id: str, file: str, name: str, offset: int) -> Draft:
        """For writing from `offset` on. A piece that is sent twice just overwrites itself."""

    def fetch(self, import_id: str, scratch: Path) -> dict[str, Path]:
        """Local files, by name."""

    def discard(self, import_id: str) -> None: ...


def uploads_of(store: Store, settings: Settings) -> Uploads:
    blobs = store.blobs
    if isinstance(blobs, FolderBlobs):
        return FolderUploads((blobs.root if blobs.url else settings.data) / "uploads")
    from rollscope_backend.ingest.uploads.s3 import BucketUploads
    from rollscope_db.blobs.s3 import S3Blobs

    assert isinstance(blobs, S3Blobs)
    return BucketUploads(blobs.bucket, settings.data)


class StagedFile:
    def __init__(self, uploads: Uploads, import_id: str, name: str) -> None:
        self._uploads = uploads
        self._name = _checked(name)
        self._place = import_id, f"{key_of(self._name):016x}"
        self.received = uploads.received(*self._place)

    def open(self, offset: int) -> Draft:
        if offset > self.received:
            raise ConflictError(
                f"{self._name}: only {self.received} bytes have arrived. Resume from there."
            )
        return self._uploads.open(*self._place, self._name, offset)


def staged_listing(uploads: Uploads, job: Job, scratch: Path) -> Listing:
    paths = uploads.fetch(job.id, scratch)
    # `received` cannot be compared with their size: it counts a cut-off piece and its retry.
    if job.received and not paths:
        raise UnavailableError(
            "The worker cannot find the uploaded files. It must share ROLLSCOPE_BLOB_URL, or the "
            "data folder, with the server."
        )
    return Listing({name: path for name, path in paths.items() if not is_clutter(name)})


def _checked(name: str) -> str:
    parts = [part for part in name.replace("\\", "/").split("/") if part not in ("", ".")]
    if not parts or ".." in parts or len(name) > _MAX_NAME:
        raise InvalidRequestError(
            f"{name[:200]!r} is not a path within an import. Use one like rollouts/12.jsonl."
        )
    return printable("/".join(parts))
