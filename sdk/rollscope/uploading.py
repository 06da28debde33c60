"""Sending files to a server in pieces, and waiting for their import."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from rollscope.errors import RollscopeError, UnavailableError
from rollscope.imports import (
    Forecast,
    Import,
    ImportReport,
    NewImport,
    Progress,
    SkippedFile,
    Undone,
)
from rollscope.listing import Listing
from rollscope.previews import Preview
from rollscope.reading import Problem
from rollscope.transport import Transport

T = TypeVar("T")

_PIECE = 8 << 20
_POLL_SECONDS = 0.1
_RETRY_SECONDS = (0.5, 1, 2, 4, 8, 15, 30)


def upload(
    transport: Transport,
    listing: Listing,
    request: NewImport,
    progress: Progress,
    announce: Callable[[Forecast], None] | None,
) -> Import:
    job = transport.call(Import, "POST", "imports", request)
    try:
        _send_all(transport, job.id, listing, progress)
        if announce:
            found = _preview(transport, job.id, request, seconds=0, only_if_unclear=True)
            announce(found.forecast or Forecast())
    except UnavailableError:
        raise
    except BaseException:
        # Nothing was read yet. The server would otherwise hold the files for a day.
        with suppress(RollscopeError):
            if request.continues is None:  # Else it would undo the earlier rounds too.
                transport.call(Undone, "POST", f"imports/{job.id}/undo")
        raise
    job = _with_retries(partial(transport.call, Import, "POST", f"imports/{job.id}/start"))
    while job.is_active:
        stage = "Waiting for the server" if job.status == "queued" else "Reading"
        if job.status == "queued" and job.report.error:
            stage = f"{stage}. {job.report.error}"
        progress(stage, job.report.bytes_read, job.report.bytes_total)
        time.sleep(_POLL_SECONDS)
        job = _with_retries(partial(transport.call, Import, "GET", f"imports/{job.id}"))
    report = job.report
    _add_unsent(report, listing)
    if job.status != "done" and report.error is None:
        report.error = f"The import was {job.status} before it finished."
    return job


def preview(
    transport: Transport, listing: Listing, request: NewImport, progress: Progress
) -> Preview:
    job = transport.call(Import, "POST", "imports", NewImport("preview", options=request.options))
    try:
        _send_all(transport, job.id, listing, progress)
        found = _preview(transport, job.id, request, seconds=60)
    finally:
        with suppress(RollscopeError):
            transport.send("DELETE", f"imports/{job.id}", None, "application/json")
    _add_unsent(found.report, listing)
    return found


def _preview(transport: Transport, import_id: str, request: NewImport, **limits: float) -> Preview:
    mode = {"run": request.run, "replace": request.replace, "reset_options": request.reset_options}
    path = f"imports/{import_id}/preview"
    return _with_retries(
        partial(transport.call, Preview, "POST", path, request.options, **mode, **limits)
    )


def _add_unsent(report: ImportReport, listing: Listing) -> None:
    """Report the files that were never uploaded. They come first, as in a local import."""
    report.problems[:0] = [Problem(cause, file=name) for name, cause in listing.unreadable.items()]
    report.problem_count += len(listing.unreadable)
    report.skipped[:0] = [SkippedFile(name, reason) for name, reason in listing.skipped.items()]
    report.skipped_count += len(listing.skipped)


def _send_all(transport: Transport, import_id: str, listing: Listing, progress: Progress) -> None:
    total = sent = 0
    paths = listing.paths | listing.stand_ins
    for path in paths.values():
        with suppress(OSError):  # Trainers rotate their logs. Opening the file reports it.
            total += path.stat().st_size
    for name, path in paths.items():
        try:
            for size in _send(transport, import_id, name, path, listing.sizes.get(name)):
                sent += size
                progress("Uploading", sent, max(sent, total))
        except OSError as error:
            listing.unreadable[name] = str(error.strerror)


def _send(
    transport: Transport, import_id: str, name: str, path: Path, size: int | None
) -> Iterator[int]:
    """Upload one file. Each piece names its offset, so resending a piece is safe."""
    put = partial(transport.send, "PUT", f"imports/{import_id}/files")
    offset, end = 0, sys.maxsize if size is None else size
    with path.open("rb") as file:
        while (piece := file.read(min(_PIECE, end - offset))) or not offset:
            _with_retries(partial(put, piece, "application/octet-stream", path=name, offset=offset))
            if not piece:
                return
            offset += len(piece)
            yield len(piece)


def _with_retries(call: Callable[[], T]) -> T:
    """Retry through a dropped connection or a restart of the server."""
    for seconds in _RETRY_SECONDS:
        try:
            return call()
        except UnavailableError:
            time.sleep(seconds)
    return call()
