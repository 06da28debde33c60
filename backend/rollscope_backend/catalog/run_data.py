"""A run held in memory as columns, and kept in step with the store."""

import math
import threading
import time
from functools import cached_property

import numpy as np

from rollscope.behaviours import Discovery
from rollscope.errors import NotFoundError
from rollscope.model import Estimator, Split
from rollscope.replies import Overview
from rollscope.tasks import Measure
from rollscope.wire import printable
from rollscope_backend.analysis.advantages import advantages
from rollscope_backend.analysis.groups import Groups, find_groups
from rollscope_backend.analysis.learning import Learning
from rollscope_backend.analysis.search import Search
from rollscope_backend.analysis.standings import Standings
from rollscope_backend.analysis.visits import Visits, find_visits
from rollscope_backend.audit.subject import Flagged
from rollscope_backend.catalog.recent import Recent
from rollscope_db.blocks import scan_blocks
from rollscope_db.columns import Columns, Floats, Integers, Mask, load_columns
from rollscope_db.runs import RunRow, SplitTotals, find_run
from rollscope_db.store import Store

_RUNS_HELD = 8
_SEARCHES_HELD = 128
_SLOT_BITS = 24


class RunData:
    """One state of a run. It never changes, so whatever is derived from it can be kept."""

    def __init__(self, run: RunRow, columns: Columns) -> None:
        self.version = run.version
        self.next_episode = run.next_episode
        self.columns = columns
        self.overviews = Recent[Overview](3)
        self.discoveries = Recent[Discovery](2)
        self.audits = Recent[Flagged | None](32)
        self.learning = Recent[Learning](2)
        self._visits = Recent[Visits](2)
        self._standings = Recent[Standings](4)
        self._advantages = Recent[Floats](2)

    @cached_property
    def groups(self) -> Groups:
        return find_groups(self.columns)

    def visits(self, split: Split) -> Visits:
        return self._visits.get(split, lambda: find_visits(self.columns, split))

    def standings(self, split: Split, by: Measure) -> Standings:
        return self._standings.get((split, by), lambda: Standings(self.visits(split), by))

    def advantages(self, estimator: Estimator) -> Floats:
        rewards, groups = self.columns.numbers["reward"], self.groups
        return self._advantages.get(
            estimator, lambda: advantages(rewards, groups.of_episode, groups.rewards, estimator)
        )


class _Held:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.data: RunData | None = None


class _Hits:
    """Blocks never change, so each is searched once, however the run grows or is revised."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.next_block = 0
        self.places: Integers = np.empty(0, np.int64)


class Catalog:
    """The store, with the caches in front of it. Every use checks the run's version first."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.totals = Recent[dict[Split, SplitTotals]](4096)
        self._runs = Recent[_Held](_RUNS_HELD)
        self._searches = Recent[_Hits](_SEARCHES_HELD)

    def run(self, key_or_name: str) -> RunRow:
        with self.store.reading() as connection:
            run = find_run(connection, printable(key_or_name))
        if run is None:
            raise NotFoundError(f"There is no run {key_or_name!r}. It may have been deleted.")
        return run

    def data(self, run: RunRow) -> RunData:
        held = self._runs.get(run.key, _Held)
        with held.lock:
            data = held.data
            if data is None or data.version < run.version:
                data = RunData(run, load_columns(self.store, run))
            elif data.next_episode < run.next_episode and data.version == run.version:
                data = RunData(run, load_columns(self.store, run, data.columns))
            held.data = data
            return data

    def matches(self, run: RunRow, columns: Columns, search: Search) -> Mask:
        return self.scan(run, columns, search, None)[0]

    def scan(
        self, run: RunRow, columns: Columns, search: Search, seconds: float | None
    ) -> tuple[Mask, Mask]:
        """The episodes that match, and those scanned. A later call carries on from there."""
        blocks = columns.keys["block"]
        end = int(blocks.max(initial=-1)) + 1
        hits = self._searches.get((run.key, search), _Hits)
        with hits.lock:
            deadline = time.monotonic() + (math.inf if seconds is None else seconds)
            places, reached = list[int](), max(end, hits.next_block)
            for number, block in scan_blocks(self.store, run.id, range(hits.next_block, end)):
                places += [number << _SLOT_BITS | slot for slot in search.slots_in(block)]
                if time.monotonic() >= deadline:
                    reached = number + 1
                    break
            hits.places = np.concatenate([hits.places, np.array(places, np.int64)])
            hits.next_block = reached
            found = np.isin(blocks << _SLOT_BITS | columns.keys["slot"], hits.places)
        return found, blocks < reached
