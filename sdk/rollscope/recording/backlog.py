"""The thread that turns traffic into episodes, so that the server's event loop need not."""

import atexit
import os
import queue
import threading
import time

from rollscope.logging.delivery import log
from rollscope.logging.logger import Logger
from rollscope.recording.episodes import OpenEpisodes
from rollscope.recording.traffic import Conversation, Event, Exchange, Frame, http_call

_SWEEP_SECONDS = 0.5
_WARN_SECONDS = 60.0
_OVERHEAD_BYTES = 500
# Docker kills a container ten seconds after asking it to stop.
_CLOSING_SECONDS = 4.0


class Backlog:
    def __init__(self, logger: Logger, idle_seconds: float, limit_bytes: float) -> None:
        self._logger, self._limit, self._pid = logger, limit_bytes, os.getpid()
        self._episodes = OpenEpisodes(logger.add, self._warn, idle_seconds, limit_bytes)
        self._conversations: dict[int, Conversation] = {}
        self._events: queue.SimpleQueue[tuple[Event, int, bool] | None] = queue.SimpleQueue()
        """Each event, its size, and whether events were dropped just before it. None means stop."""
        self._lock, self._size = threading.Lock(), 0
        self._has_lost = self._is_closed = False
        self._warned: dict[str, float] = {}
        self._thread = threading.Thread(target=self._work, name="rollscope", daemon=True)
        self._thread.start()
        atexit.register(self.close)  # Registered after the logger's handler, so it runs first.

    @property
    def is_running(self) -> bool:
        """Tell whether the thread is running. In a forked child, it is not."""
        return not self._is_closed and self._pid == os.getpid()

    def put(self, event: Event) -> None:
        """Queue an event without blocking. It is dropped if the queue is full."""
        texts = (value for value in vars(event).values() if isinstance(value, bytes | str))
        size = _OVERHEAD_BYTES + sum(map(len, texts))
        with self._lock:
            if self._is_closed or self._size > self._limit:
                self._has_lost = True
                return
            self._size += size
            self._events.put((event, size, self._has_lost))
            self._has_lost = False

    def close(self) -> None:
        """Log the open episodes as they are, and stop the thread and the logger."""
        if self.is_running:
            self._is_closed = True
            atexit.unregister(self.close)
            self._events.put(None)
            self._thread.join(_CLOSING_SECONDS)
            self._logger.close(_CLOSING_SECONDS)

    def _work(self) -> None:
        swept = time.monotonic()
        while True:
            try:
                # Only when the queue is empty, since an episode's next step may be in it.
                if time.monotonic() - swept > _SWEEP_SECONDS and self._events.empty():
                    swept = time.monotonic()
                    self._episodes.close_idle()
                if (waiting := self._events.get(timeout=_SWEEP_SECONDS)) is None:
                    break
                self._take(*waiting)
            except queue.Empty:
                continue
            except Exception as error:
                self._warn(f"a call could not be recorded ({type(error).__name__})")
        self._episodes.close_all()

    def _take(self, event: Event, size: int, follows_loss: bool) -> None:
        with self._lock:
            self._size -= size
        if follows_loss:  # Any open episode may lack a step, and so have the wrong reward.
            self._warn("traffic came faster than it could be recorded, so open episodes end here")
            self._episodes.close_all()
            self._conversations.clear()
        if isinstance(event, Exchange):
            self._episodes.add(http_call(event))
        elif isinstance(event, Frame):
            conversation = self._conversations.setdefault(event.connection, Conversation())
            if call := conversation.call_ended_by(event):
                self._episodes.add(call)
        else:
            self._conversations.pop(event.connection, None)
            self._episodes.disconnect(event.connection)

    def _warn(self, cause: str) -> None:
        now = time.monotonic()
        if now - self._warned.get(cause, -_WARN_SECONDS) >= _WARN_SECONDS:
            self._warned[cause] = now
            log.warning("Rollscope's recorder: %s.", cause)
