"""Takes uploaded imports from the queue. Parsing in the server's own process would slow the API."""

import logging
import signal
import sys
import threading
import time
from contextlib import AbstractContextManager
from functools import partial

from rollscope.errors import UnavailableError
from rollscope_backend.ingest.pipeline import run_import
from rollscope_backend.ingest.uploads.staging import staged_listing, uploads_of
from rollscope_backend.jobs.maintenance import keep_terminating_stale_sessions, sweep
from rollscope_backend.processes import lower_priority, stop_with_parent, supervised
from rollscope_backend.settings import Settings, load_settings
from rollscope_backend.store import open_store
from rollscope_db.column_cache import fill_segments
from rollscope_db.errors import OutageError
from rollscope_db.job_fence import set_idle_timeout, terminate_stale_sessions
from rollscope_db.queries import jobs
from rollscope_db.store import Store

_IDLE_SECONDS = 0.25
_SWEEP_SECONDS = 600
_MAX_DEATHS = 5
_LONGEST_PAUSE_SECONDS = 60

log = logging.getLogger(__name__)


def work_once(store: Store, settings: Settings) -> bool:
    """Run the next job, if there is one. Raises OutageError if it had to be put back."""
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
        ended = run_import(store, settings, job, listing)
        if ended.status == "queued":
            raise OutageError(f"Import {job.id} is back in the queue. {ended.report.error}")
    sweep(store, settings)
    return job is not None


def work(store: Store, settings: Settings) -> None:
    """Run jobs until Ctrl-C or SIGTERM, either of which requeues the current job."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    lower_priority()
    threading.Thread(target=keep_terminating_stale_sessions, args=[store], daemon=True).start()
    swept, pause = -float("inf"), _IDLE_SECONDS
    while True:
        try:
            if time.monotonic() - swept > _SWEEP_SECONDS:
                swept = time.monotonic()
                sweep(store, settings)
                fill_segments(store)
            if not work_once(store, settings):
                time.sleep(_IDLE_SECONDS)
            pause = _IDLE_SECONDS
        except (UnavailableError, OSError) as error:
            log.warning("%s", error)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
            time.sleep(pause)
        except Exception:
            log.exception("An import failed.")
            time.sleep(_IDLE_SECONDS)


def worker_process(settings: Settings) -> AbstractContextManager[None]:
    return supervised(settings, __name__)


if __name__ == "__main__":
    stop_with_parent()
    inherited = load_settings()
    try:
        work(open_store(inherited), inherited)
    except UnavailableError as failure:
        sys.exit(str(failure))
