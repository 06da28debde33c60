"""What one search has found in a run so far."""

import math
import threading
import time

import numpy as np

from rollscope_backend.analysis.text_search import Search
from rollscope_db.columns import Columns, Integers, Mask
from rollscope_db.queries.blocks import blocks_holding, scan_blocks
from rollscope_db.store import Store

_SLOT_BITS = 24


class SearchProgress:
    """Blocks never change, so each is searched once, however the run grows or is revised."""

    def __init__(self, store: Store, run_id: int, search: Search) -> None:
        self._store, self._run_id, self._search = store, run_id, search
        self._lock = threading.Lock()
        self._next_block = 0
        self._matches: Integers = np.empty(0, np.int64)
        self._deleted_blocks: Integers = np.empty(0, np.int64)
        """Blocks that had been deleted when their turn came."""

    def advance(self, columns: Columns, seconds: float | None) -> tuple[Mask, Mask]:
        """The episodes that match, and those scanned, after scanning on for about `seconds`."""
        blocks = columns.keys["block"]
        with self._lock:
            self._scan(int(blocks.max(initial=-1)) + 1, math.inf if seconds is None else seconds)
            places = np.append(self._matches, -1)
            reached, deleted = self._next_block, self._deleted_blocks
        wanted = blocks << _SLOT_BITS | columns.keys["slot"]
        found: Mask = places[places[:-1].searchsorted(wanted)] == wanted
        if len(deleted) and len(moved := np.flatnonzero(np.isin(blocks, deleted))):
            for block, indexes, slots in blocks_holding(self._store, self._run_id, columns, moved):
                found[moved[indexes]] = np.isin(slots, list(self._search.slots_in(block)))
        return found, blocks < reached

    def _scan(self, end: int, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        places, seen, reached = list[int](), list[int](), max(end, self._next_block)
        for number, block in scan_blocks(self._store, self._run_id, range(self._next_block, end)):
            seen.append(number)
            places += [number << _SLOT_BITS | slot for slot in sorted(self._search.slots_in(block))]
            if time.monotonic() >= deadline:
                reached = number + 1
                break
        self._matches = np.concatenate([self._matches, np.array(places, np.int64)])
        deleted = np.setdiff1d(np.arange(self._next_block, reached), np.array(seen, np.int64))
        self._deleted_blocks = np.concatenate([self._deleted_blocks, deleted])
        self._next_block = reached
