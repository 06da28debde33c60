"""Sending files to a server in pieces, and waiting for their import."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

from rollscope.errors import UnavailableError
from rollscope.listing import list_files
from rollscope.queries import NewImport
from rollscope.reading import Problem
from rollscope.replies import Import, SkippedFile
from rollscope.service import Progress
from rollscope.transport import Transport

T = TypeVar("T")

_PIECE = 8 << 20
_RETRY_SECONDS = (0.5, 1, 2, 4, 8, 15, 30)


def upload(
    transport: Transport, paths: Sequence[Path], request: NewImport, progress: Progress
) -> Import:
    listing = list_files(paths)
    job = transport.call(Import, "POST", "imports", request)
    sizes = {name: path.stat().st_size for name, path in listing.paths.items()}
    total, sent = sum(sizes.values()), 0
    for name, path in listing.paths.items():
        try:
            for size in _send(transport, job.id, name, path):
                sent += size
                progress("Uploading", sent, total)
        except OSError as error:
            listing.unreadable[name] = str(error.strerror)
    job = _patiently(partial(transport.call, Import, "POST", f"imports/{job.id}/start"))
    while job.is_active:
        progress("Reading", job.report.bytes_read, job.report.bytes_total)
        time.sleep(0.2)
        job = _patiently(partial(transport.call, Import, "GET", f"imports/{job.id}"))
    # What never left this machine belongs in the report too.
    job.report.problems += [Problem(cause, file=name) for name, cause in listing.unreadable.items()]
    job.report.problem_count += len(listing.unreadable)
    job.report.skipped += [SkippedFile(name, reason) for name, reason in listing.skipped.items()]
    job.report.skipped_count += len(listing.skipped)
    return job


def _send(transport: Transport, import_id: str, name: str, path: Path) -> Iterator[int]:
    """Each piece names its offset, so one that is sent again does no harm."""
    put = partial(transport.send, "PUT", f"imports/{import_id}/files")
    offset = 0
    with path.open("rb") as file:
        while (piece := file.read(_PIECE)) or not offset:
            _patiently(partial(put, piece, "application/octet-stream", path=name, offset=offset))
            if not piece:
                return
            offset += len(piece)
            yield len(piece)


def _patiently(call: Callable[[], T]) -> T:
    """Ride out a dropped connection or a restart of the server."""
    for seconds in _RETRY_SECONDS:
        try:
            return call()
        except UnavailableError:
            time.sleep(seconds)
    return call()
