"""Slowing down whoever keeps presenting wrong secrets."""

import time
from collections import deque

from starlette.types import Scope

from rollscope.errors import TooManyAttemptsError

_ALLOWED = 10
_SECONDS = 60
_ADDRESSES_HELD = 10_000


class RateLimiter:
    """Failures by client address. Used from the event loop only."""

    def __init__(self) -> None:
        self._failures: dict[str, deque[float]] = {}

    def check(self, scope: Scope) -> None:
        times = self._failures.get(_address(scope), deque())
        if len(times) == _ALLOWED and time.monotonic() - times[0] < _SECONDS:
            raise TooManyAttemptsError("Too many failed attempts. Try again in a minute.")

    def fail(self, scope: Scope) -> None:
        times = self._failures.pop(_address(scope), deque(maxlen=_ALLOWED))
        times.append(time.monotonic())
        self._failures[_address(scope)] = times
        if len(self._failures) > _ADDRESSES_HELD:
            del self._failures[next(iter(self._failures))]


def _address(scope: Scope) -> str:
    return str((scope.get("client") or ("",))[0])
