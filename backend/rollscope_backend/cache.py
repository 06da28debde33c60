"""An LRU cache that threads can share."""

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

import cachetools

T = TypeVar("T")


class LruCache(Generic[T]):
    def __init__(self, size: int) -> None:
        self._values: cachetools.LRUCache[Hashable, T] = cachetools.LRUCache(size)
        self._condition = threading.Condition()
        memoise = cachetools.cached(self._values, lambda key, _: key, condition=self._condition)
        self._get = memoise(lambda _, make: make())

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        """Return the value, and make it if needed. Threads that want one key wait for the first."""
        value: T = self._get(key, make)
        return value

    def peek(self, key: Hashable) -> T | None:
        """Return the value if it is ready."""
        with self._condition:
            return self._values.get(key)
