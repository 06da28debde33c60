"""Bringing a run's scans up to date, all in one pass over the blocks that lack a value."""

import logging
import pickle
import time
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import Future, wait
from contextlib import closing, suppress
from itertools import islice
from typing import Any

import numpy as np

from rollscope.columns import Failure
from rollscope.errors import NotFoundError, RollscopeError
from rollscope.imports import Progress
from rollscope_backend.jobs.scans.automatic import few_valued_paths
from rollscope_backend.jobs.scans.leases import Lease, add_automatic_columns
from rollscope_backend.jobs.scans.scanners import Task, scan_block
from rollscope_backend.settings import Settings
from rollscope_db.column_cache import load_pieces
from rollscope_db.columns import Columns, Integers
from rollscope_db.errors import is_outage
from rollscope_db.queries import scans
from rollscope_db.queries.blocks import packed_blocks
from rollscope_db.queries.jobs import is_being_imported
from rollscope_db.queries.runs import RunRow, run_keyed
from rollscope_db.queries.scan_values import NewValues, lacking_values
from rollscope_db.store import Store

_COMMIT_SECONDS = 0.5
_BLOCKS_PER_TASK = 8
_WORTH_A_POOL = 100_000
_WORTH_RAY = 1000

log = logging.getLogger(__name__)

_Part = tuple[list[tuple[str, Integers, Integers]], int]
"""Of one task: each scan's id with its episodes' numbers and digests, and `reached` after it."""


def scan_next_run(store: Store, settings: Settings, progress: Progress | None = None) -> bool:
    """Do one run's due scans, if any run has some."""
    with store.reading() as connection:
        key = scans.run_with_due_scans(connection)
    if key:
        update_scans(store, settings, key, progress, features=True)
    return key is not None


def update_scans(
    store: Store,
    settings: Settings,
    run_key: str,
    progress: Progress | None = None,
    *,
    take_over: bool = False,
    features: bool = False,
) -> None:
    """`progress` may raise to stop the job. A fault of the scan is recorded on it, not raised.

    `features` includes the columns that findings rest on, which an import need not wait for.
    """
    with store.reading() as connection:
        if (run := run_keyed(connection, run_key)) is None:
            return
        rows = [r for r in scans.scans_of(connection, run.id) if features or r.origin != "finding"]
        may_search = take_over or not is_being_imported(connection, run.id)
    with suppress(NotFoundError):  # The run was deleted meanwhile.
        search = next((row for row in rows if row.origin == "search"), None)
        if may_search and (search is None or search.is_due(run)):
            _search(store, run, search.reached if search else 0)
        elif not any(
            row is not search and row.is_due(run) and (take_over or not row.is_held) for row in rows
        ):
            return
        if (lease := Lease(store, run.id, take_over=take_over, features=features)).rows:
            _ScanJob(store, settings, lease, progress).run()


def _search(store: Store, run: RunRow, start: int) -> None:
    paths: list[str] = []
    try:
        paths = few_valued_paths(store, run, start) if start < run.next_episode else []
    except RollscopeError:
        raise
    except Exception:  # An odd record must neither fail its import nor be tried for ever.
        log.exception("The search for automatic columns failed in run %s.", run.name)
    add_automatic_columns(store, run, paths)


class _ScanJob:
    def __init__(
        self, store: Store, settings: Settings, lease: Lease, progress: Progress | None
    ) -> None:
        self._store, self._settings, self._lease, self._progress = store, settings, lease, progress
        self._start = self._reached = min(row.start_in(lease.run) for row in lease.rows)
        self._values: dict[str, NewValues] = {}
        self._committed_at = time.monotonic()

    def run(self) -> None:
        failure = None
        try:
            with closing(self._results()) as results:
                for (members, reached), found in results:
                    for (scan_id, numbers, digests), values in zip(members, found, strict=True):
                        new = self._values.setdefault(scan_id, NewValues())
                        new.numbers += numbers.tolist()
                        new.digests += digests.tolist()
                        new.values += values
                    self._reached = max(self._reached, reached)
                    self._commit_if_due()
                    if not self._lease.rows:
                        return
            self._reached = self._lease.run.next_episode
        except Exception as error:
            if is_outage(error) or isinstance(error, NotFoundError):
                raise
            failure = str(error) if isinstance(error, RollscopeError) else repr(error)
        finally:
            self._lease.commit(self._values, self._reached, release=True, failure=failure)

    def _commit_if_due(self) -> None:
        if time.monotonic() - self._committed_at > _COMMIT_SECONDS:
            values, self._values = self._values, {}
            self._lease.commit(values, self._reached)
            self._committed_at = time.monotonic()
            if self._progress:
                self._progress("Scanning", self._reached, self._lease.run.next_episode)

    def _tasks(self) -> Iterator[tuple[_Part, Task]]:
        for piece in load_pieces(self._store, self._lease.run, self._start):
            if len(piece):
                yield from self._tasks_of(piece)
                yield ([], int(piece.keys["number"][-1]) + 1), (b"", [])

    def _tasks_of(self, piece: Columns) -> Iterator[tuple[_Part, Task]]:
        """A block that has gone was merged or revised. That raised the run's version."""
        numbers, digests = piece.keys["number"], piece.keys["digest"]
        blocks, slots = piece.keys["block"], piece.keys["slot"]
        with self._store.reading() as connection:
            lacking = [
                (row, lacking_values(connection, row, numbers, digests)) for row in self._lease.rows
            ]
        rows = np.flatnonzero(np.any([lacks for _, lacks in lacking], axis=0))
        rows = rows[np.argsort(blocks[rows], kind="stable")]
        distinct, starts = np.unique(blocks[rows], return_index=True)
        members = dict(zip(distinct.tolist(), np.split(rows, starts[1:]), strict=False))
        for number, data in packed_blocks(self._store, self._lease.run.id, list(members)):
            wanted = [(row, members[number][lacks[members[number]]]) for row, lacks in lacking]
            wanted = [(row, here) for row, here in wanted if len(here)]
            part = [(row.id, numbers[here], digests[here]) for row, here in wanted]
            yield (part, 0), (data, [(row.scan, slots[here].tolist()) for row, here in wanted])

    def _results(self) -> Generator[tuple[_Part, list[Any]], None, None]:
        """In the order of the tasks."""
        settings, size = self._settings, self._lease.run.next_episode - self._start
        tasks = self._tasks()
        is_large = size >= _WORTH_A_POOL and settings.import_processes != 1
        if not (size >= _WORTH_RAY if settings.ray_address else is_large):
            yield from ((part, scan_block(task)) for part, task in tasks)
            return
        from rollscope.scanning.executors import executor_for
        from rollscope.scanning.functions import PackedFunction
        from rollscope.scanning.isolation import Work

        work = Work(PackedFunction(pickle.dumps(scan_block)))
        running: deque[tuple[list[_Part], Future[list[Any]]]] = deque()
        with closing(executor_for(work, settings.ray_address, settings.import_processes)) as pool:
            while (some := list(islice(tasks, _BLOCKS_PER_TASK))) or running:
                if not (running or any(task[1] for _, task in some)):
                    yield from ((part, []) for part, _ in some)
                    continue
                if some:
                    running.append(([p for p, _ in some], pool.submit([t for _, t in some])))
                if not some or len(running) >= 2 * pool.width:
                    parts, future = running.popleft()
                    while not wait([future], _COMMIT_SECONDS).done:
                        yield ([], 0), []  # For the heartbeat.
                    for part, found in zip(parts, pool.result(future), strict=True):
                        if isinstance(found, Failure):
                            raise RollscopeError(f"A block could not be scanned: {found.message}.")
                        yield part, found
