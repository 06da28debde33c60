"""A running import's status and report, saved twice a second as its progress and heartbeat."""

import threading
import time
from contextlib import suppress
from types import TracebackType
from typing import Self

from rollscope.errors import ConflictError, RollscopeError, UnavailableError
from rollscope.imports import ImportStatus, Progress
from rollscope.reading import Problem
from rollscope_backend.ingest.report import ReportBuilder
from rollscope_backend.processes import ProcessDiedError
from rollscope_backend.readers.problems import DiskFullProblem
from rollscope_db.blobs.gc import collect_garbage
from rollscope_db.errors import OutageError, is_outage
from rollscope_db.job_fence import labelled
from rollscope_db.queries.jobs import Job, save_report
from rollscope_db.store import Store

_SAVE_SECONDS = 0.5


class JobReporter(ReportBuilder):
    """A context manager. Leaving it saves the final report, whatever ended the import."""

    def __init__(self, store: Store, job: Job, progress: Progress | None) -> None:
        super().__init__()
        self.status: ImportStatus = "running"
        self._store = labelled(store, job)
        self._job = job
        self._progress = progress
        self._finished = threading.Event()
        self._is_cancelled = self._has_died = False
        self._heartbeat = threading.Thread(target=self._send_heartbeats, daemon=True)

    def problem(self, problem: Problem) -> None:
        if self._job.uploaded and isinstance(problem, DiskFullProblem):
            # Finishing the import would discard the upload, although the file is good.
            raise OutageError(f"The worker's disk is full: {problem}.")
        super().problem(problem)

    def raise_if_cancelled(self) -> None:
        if self._is_cancelled:
            raise ConflictError("The import was stopped, or its run was deleted.")

    def __enter__(self) -> Self:
        self._heartbeat.start()
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._finished.set()
        self._heartbeat.join()
        status: ImportStatus = "done"
        self._has_died = isinstance(error, ProcessDiedError)
        if isinstance(error, KeyboardInterrupt | SystemExit):
            status = "queued" if self._job.uploaded else "interrupted"
        elif self._job.uploaded and (self._has_died or is_outage(error)):
            status, self.report.error = "queued", f"It will be tried again. {error}"
        elif error is not None:
            cause = error if isinstance(error, RollscopeError | OSError) else repr(error)
            status = "failed"
            self.report.error = f"The import stopped early. {cause}"
        elif self.is_empty:
            status = "failed"
            self.found_nothing()
        self.status = status
        if isinstance(error, KeyboardInterrupt | SystemExit):
            with suppress(OutageError):  # If this save fails, the heartbeat times out.
                self._save(status)
            return
        self._save_final_status(status)
        if status != "queued":
            with suppress(UnavailableError, OSError):  # A later import or deletion collects them.
                collect_garbage(self._store)

    def _save_final_status(self, status: ImportStatus) -> None:
        """A worker waits for the database, or an outage would count as its death."""
        while True:
            try:
                return self._save(status)
            except OutageError:
                if not self._job.uploaded:
                    raise
                time.sleep(_SAVE_SECONDS)

    def _send_heartbeats(self) -> None:
        while not self._finished.wait(_SAVE_SECONDS):
            if self._progress:
                self._progress("Reading", self.report.bytes_read, self.report.bytes_total)
            with suppress(UnavailableError):  # The importer's next write will meet it too.
                self._save("running")

    def _save(self, status: ImportStatus) -> None:
        with self._store.writing() as connection:
            self._is_cancelled = not save_report(
                connection, self._job, self.report, status, has_died=self._has_died
            )
