"""The scans of one run that a job holds. Only the holder's writes commit."""

import time
from collections.abc import Iterable
from dataclasses import replace

from rollscope.columns import Failure
from rollscope_backend.jobs.scans.automatic import MAX_CHOICES, new_columns
from rollscope_db.queries import scans
from rollscope_db.queries.runs import RunRow, lock_run
from rollscope_db.queries.scan_values import NewValues, write_values
from rollscope_db.queries.scans import SEARCH, ScanRow
from rollscope_db.store import Store


def add_automatic_columns(store: Store, run: RunRow, paths: Iterable[str]) -> None:
    """Also record that the run, in this state, has been searched for them."""
    with store.writing(flush=False) as connection:
        lock_run(connection, run.id)
        rows = scans.scans_of(connection, run.id)
        for row in new_columns(run, paths, rows):
            scans.add_scan(connection, row)
        if (search := next((row for row in rows if row.origin == "search"), None)) is None:
            scans.add_scan(connection, search := ScanRow(run.id, "", SEARCH, "search"))
        search.reached, search.run_version = run.next_episode, run.version
        scans.save_scan(connection, replace(search, seen_at=time.time()))


class Lease:
    def __init__(self, store: Store, run_id: int, *, take_over: bool, features: bool) -> None:
        """Claim the scans that are due. `take_over` includes those that another job holds."""
        self._store = store
        with store.writing(flush=False) as connection:
            self.run = lock_run(connection, run_id)
            self.rows = [
                replace(row, status="running", attempt=row.attempt + 1, seen_at=time.time())
                for row in scans.scans_of(connection, run_id)
                if row.is_column or (features and row.origin == "finding")
                if row.is_due(self.run) and (take_over or not row.is_held)
            ]
            for row in self.rows:
                scans.save_scan(connection, row)

    def commit(
        self,
        values: dict[str, NewValues],
        reached: int,
        *,
        release: bool = False,
        failure: str | None = None,
    ) -> None:
        """Store values by scan id. One that was cancelled, edited or taken over leaves `rows`."""
        with self._store.writing(flush=False) as connection:
            lock_run(connection, self.run.id)
            held = {(row.id, row.attempt) for row in self.rows}
            stored = scans.scans_of(connection, self.run.id)
            self.rows = [row for row in stored if (row.id, row.attempt) in held]
            for row in list(self.rows):
                new = values.get(row.id, NewValues())
                if row.origin == "automatic" and not _stays_few(row, new):
                    scans.delete_scan(connection, row)
                    self.rows.remove(row)
                    continue
                write_values(connection, row, new)
                row.reached = max(row.start_in(self.run), reached)
                row.run_version, row.seen_at = self.run.version, time.time()
                if release:
                    row.status, row.failure = "failed" if failure else "idle", failure
                scans.save_scan(connection, row)


def _stays_few(row: ScanRow, new: NewValues) -> bool:
    distinct = set(new.values) - {None}
    row.choices = sorted({*row.choices, *map(str, distinct)})
    return len(row.choices) <= MAX_CHOICES and not any(isinstance(v, Failure) for v in distinct)
