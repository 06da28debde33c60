"""A small cache that is safe across threads."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

T = TypeVar("T")


class _Slot(Generic[T]):
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.made: tuple[T] | None = None


class LruCache(Generic[T]):
    """The most recently used values. Threads that want the same one wait for the first."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._slots: OrderedDict[Hashable, _Slot[T]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        with self._lock:
            if key not in self._slots:
                self._slots[key] = _Slot()
            self._slots.move_to_end(key)
            slot = self._slots[key]
            while len(self._slots) > self._size:
                self._slots.popitem(last=False)
        with slot.lock:
            if slot.made is None:
                slot.made = (make(),)
            return slot.made[0]

    def peek(self, key: Hashable) -> T | None:
        with self._lock:
            slot = self._slots.get(key)
        return slot.made[0] if slot and slot.made else None
