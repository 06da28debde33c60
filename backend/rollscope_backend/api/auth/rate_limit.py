"""Rate-limits clients that keep sending wrong secrets."""

import time
from collections import deque

from starlette.types import Scope

from rollscope.errors import TooManyAttemptsError

_MAX_FAILURES = 10
_WINDOW_SECONDS = 60
_MAX_ADDRESSES = 10_000


class RateLimiter:
    """Failures by client address. Used from the event loop only."""

    def __init__(self) -> None:
        self._failures: dict[str, deque[float]] = {}

    def check(self, scope: Scope) -> None:
        times = self._failures.get(_address(scope), deque())
        if len(times) == _MAX_FAILURES and time.monotonic() - times[0] < _WINDOW_SECONDS:
            raise TooManyAttemptsError("Too many failed attempts. Try again in a minute.")

    def record_failure(self, scope: Scope) -> None:
        times = self._failures.pop(_address(scope), deque(maxlen=_MAX_FAILURES))
        times.append(time.monotonic())
        self._failures[_address(scope)] = times
        if len(self._failures) > _MAX_ADDRESSES:
            del self._failures[next(iter(self._failures))]


def _address(scope: Scope) -> str:
    return str((scope.get("client") or ("",))[0])
