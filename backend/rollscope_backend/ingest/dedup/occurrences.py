"""Giving each of a file's identical episodes an identity of its own."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from rollscope_backend.ids import key_of
from rollscope_db.prepared_rows import Prepared


def identity_of(key: int, occurrence: int) -> int:
    return key_of(f"{key}/{occurrence}") if occurrence else key


class Occurrences:
    """Tells equal records of one file apart by counting them, at 8 bytes an episode."""

    def __init__(self, unread: Callable[[set[int]], Counter[int]] | None = None) -> None:
        """`unread` counts keys in the start of the file, where only its end is being read."""
        self._seen = np.empty(0, np.int64)
        self._unread = unread

    def number(self, batch: Sequence[Prepared]) -> None:
        keys = np.array([item.summary.identity for item in batch], np.int64)
        earlier = self._seen.searchsorted(keys, "right") - self._seen.searchsorted(keys, "left")
        in_batch = self._unread(set(keys.tolist())) if self._unread else Counter()
        for item, count in zip(batch, earlier.tolist(), strict=True):
            key = item.summary.identity
            if occurrence := count + in_batch[key]:
                item.summary.identity = identity_of(key, occurrence)
            in_batch[key] += 1
        keys.sort()
        self._seen = np.insert(self._seen, self._seen.searchsorted(keys), keys)
