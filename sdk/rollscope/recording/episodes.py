"""Sorting interleaved calls into episodes, and holding each until it ends."""

import json
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from rollscope.recording.traffic import Call

# A client may ask for the state, which holds the score, after the last step.
_LINGER_SECONDS = 2.0
_OVERHEAD_BYTES = 1000
_MAX_REMEMBERED = 100_000

_Key = tuple[int | str, str | None]


@dataclass
class _Episode:
    calls: list[str] = field(default_factory=list)
    """As JSON, which is smaller than objects and can be measured."""
    size: int = _OVERHEAD_BYTES
    last_call_at: float = 0.0
    is_over: bool = False


class OpenEpisodes:
    """The episodes in progress. Each is logged once, when it closes.

    Steps that arrive later are dropped: they would count as another episode, with part of the
    reward.
    """

    def __init__(
        self,
        log_episode: Callable[[list[dict[str, Any]]], None],
        warn: Callable[[str], None],
        idle_seconds: float,
        limit_bytes: float,
    ) -> None:
        self._log_episode, self._warn = log_episode, warn
        self._idle_seconds, self._limit = idle_seconds, limit_bytes
        self._open: OrderedDict[_Key, _Episode] = OrderedDict()
        """Ordered by last call, oldest first."""
        self._awaiting_reset: OrderedDict[int | str, None] = OrderedDict()
        """Channels without session ids, whose episode has been logged."""
        self._size = 0

    def add(self, call: Call) -> None:
        key = (call.channel, call.session)
        has_observation = "observation" in call.result
        if call.reply is None:
            if call.kind != "state":
                self._warn("a reply was too large or not JSON, so its episode ends before it")
                self._close(key)
                self._await_reset(key)
        elif call.kind == "reset":
            if has_observation:
                self._close(key)
                if call.session is None:
                    self._awaiting_reset.pop(call.channel, None)
                self._append(key, call)
        elif call.kind == "state" or not has_observation:
            if key in self._open:
                self._append(key, call)
        else:
            self._step(key, call)

    def disconnect(self, connection: int) -> None:
        self._close((connection, None))
        self._awaiting_reset.pop(connection, None)

    def close_idle(self) -> None:
        now = time.monotonic()
        for key, episode in list(self._open.items()):
            if now - episode.last_call_at > (
                _LINGER_SECONDS if episode.is_over else self._idle_seconds
            ):
                self._close(key)

    def close_all(self) -> None:
        for key in list(self._open):
            self._close(key)

    def _step(self, key: _Key, call: Call) -> None:
        episode = self._open.get(key)
        if episode and episode.is_over:
            self._close(key)
            episode = None
        if episode or (call.session is None and call.channel not in self._awaiting_reset):
            self._append(key, call)
        elif not call.result.get("done"):
            self._warn("a step belongs to no open episode. See `idle_seconds` and `memory_mb`")

    def _append(self, key: _Key, call: Call) -> None:
        episode = self._open.setdefault(key, _Episode())
        text = json.dumps(call.records)
        self._size += len(text) + (0 if episode.calls else episode.size)
        episode.calls.append(text)
        episode.size += len(text)
        episode.last_call_at = time.monotonic()
        episode.is_over |= call.kind != "state" and bool(call.result.get("done"))
        self._open.move_to_end(key)
        while self._size > self._limit and self._open:
            oldest = next(iter(self._open))
            if not self._open[oldest].is_over:
                self._warn("open episodes fill `memory_mb`, so the longest idle end as unfinished")
            self._close(oldest)

    def _close(self, key: _Key) -> None:
        episode = self._open.pop(key, None)
        if episode is None:
            return
        self._size -= episode.size
        # A stock OpenEnv server gives each HTTP call a fresh environment, so no step is too late.
        if not (episode.is_over and isinstance(key[0], str)):
            self._await_reset(key)
        self._log_episode([record for text in episode.calls for record in json.loads(text)])

    def _await_reset(self, key: _Key) -> None:
        channel, session = key
        if session is None:
            self._awaiting_reset[channel] = None
            if len(self._awaiting_reset) > _MAX_REMEMBERED:
                self._awaiting_reset.popitem(last=False)
