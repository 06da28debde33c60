"""Replacing a multi-file source that was first read while some of its files were missing.

The complete source has another fingerprint, so a followed import would otherwise store it twice.
"""

from collections.abc import Iterable

from rollscope_backend.ids import key_of
from rollscope_db.queries.provenance import Supply
from rollscope_db.store import Store
from rollscope_db.undo import withdraw_supplies


class PartialSources:
    def __init__(self) -> None:
        self._by_name: dict[int, Supply] = {}
        self._current: set[int] = set()

    def note(self, supply: Supply, parts: Iterable[str]) -> None:
        """Record that `supply` replaces whatever its import got from these files before."""
        if supply.ranges:
            self._current.add(supply.file_key)
            self._by_name.update((key_of(name), supply) for name in parts)

    def withdraw(self, store: Store) -> None:
        if self._by_name:
            withdraw_supplies(store, next(iter(self._by_name.values())).run_id, self._is_replaced)

    def _is_replaced(self, earlier: Supply) -> bool:
        later = self._by_name.get(earlier.file_key ^ earlier.stream)
        is_own = later is not None and later.import_id == earlier.import_id
        return is_own and earlier.file_key not in self._current
