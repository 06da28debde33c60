"""Waiting for an analysis. A waiting request holds no thread, so any number may wait."""

import asyncio
import threading
import time
from dataclasses import replace
from importlib.util import find_spec

from rollscope.errors import UnavailableError
from rollscope_backend.jobs.findings.embeddings import NEEDS_EXTRA
from rollscope_backend.jobs.findings.job import analyse
from rollscope_backend.services.findings.stored import is_current
from rollscope_backend.services.run_cache import RunCache
from rollscope_backend.settings import Settings
from rollscope_db.queries import analyses
from rollscope_db.queries.analyses import OUTDATED
from rollscope_db.queries.runs import RunRow, lock_run
from rollscope_db.store import Store

_FIRST_POLL_SECONDS, _POLL_SECONDS = 0.02, 0.5


def set_meaning(store: Store, run: RunRow, *, wanted: bool) -> None:
    """From now on, analyse the run with sentence embeddings, or without. Asking again retries."""
    if wanted and find_spec("onnxruntime") is None:
        raise UnavailableError(NEEDS_EXTRA)
    with store.writing() as connection:
        lock_run(connection, run.id)
        row = analyses.analysis_of(connection, run.id)
        analyses.save_analysis(
            connection, replace(row, meaning=wanted, reached=OUTDATED, asked_at=time.time())
        )


class AnalysisWaiter:
    """If no worker is at work after `patience` seconds, one thread of this process stands in."""

    def __init__(self, cache: RunCache, settings: Settings, patience: float) -> None:
        self._cache, self._settings, self._patience = cache, settings, patience
        self._standing_in = threading.Lock()
        self._looked_at: dict[str, float] = {}
        self._answered: dict[str, float] = {}
        self._errors: dict[str, Exception] = {}

    async def wait(self, run: RunRow) -> float:
        """Return once the findings cover the run as it is now, with the time that this began."""
        since, pause = time.time(), _FIRST_POLL_SECONDS
        if await asyncio.to_thread(self._ask, run, since):
            while self._answered.get(run.key, 0) < since:
                await asyncio.sleep(pause := min(1.5 * pause, _POLL_SECONDS))
                # One request looks for all that wait on this run.
                if (now := time.time()) - self._looked_at.get(run.key, 0) >= pause:
                    self._looked_at[run.key] = now
                    self._answered[run.key] = await asyncio.to_thread(self._look, run, since)
        return since

    def _ask(self, run: RunRow, since: float) -> bool:
        store = self._cache.store
        with store.reading() as connection:
            row = analyses.analysis_of(connection, run.id)
            if is_current(connection, run, row) and not row.failure:
                return False
        with store.writing(flush=False) as connection:
            lock_run(connection, run.id)
            row = analyses.analysis_of(connection, run.id)
            analyses.save_analysis(connection, replace(row, asked_at=since, reached=OUTDATED))
        return True

    def _look(self, run: RunRow, since: float) -> float:
        """Return the time up to which requests are answered, and get the work done if need be."""
        if error := self._errors.pop(run.key, None):
            raise error
        now, run = time.time(), self._cache.run(run.key)
        with self._cache.store.reading() as connection:
            row = analyses.analysis_of(connection, run.id)
            if is_current(connection, run, row):
                return now
            if row.started_at >= since:
                return row.started_at
            has_worker = bool(self._patience) and analyses.is_any_running(connection)
        if not (row.is_behind(run) or row.is_held):  # One that began too early has just ended.
            self._ask(run, since)
        waited = time.time() - max(since, row.ended_at)
        if (
            not has_worker
            and waited >= self._patience
            and self._standing_in.acquire(blocking=False)
        ):
            # A daemon, so that Ctrl-C need not wait for it.
            threading.Thread(target=self._stand_in, args=[run], daemon=True).start()
        return row.started_at

    def _stand_in(self, run: RunRow) -> None:
        try:
            analyse(self._cache.store, self._settings, run.key, take_over=not self._patience)
        except Exception as error:
            self._errors[run.key] = error
        finally:
            self._standing_in.release()
