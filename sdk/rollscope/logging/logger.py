"""The logger: `add` copies, one thread packs batches into the spool, and another sends them."""

import atexit
import io
import os
import secrets
import socket
import threading
import time
import zipfile
from collections import deque
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

from rollscope import wire
from rollscope.batches import JOINED, MANIFEST, Batch, Item, LoggedMetrics
from rollscope.errors import RollscopeError
from rollscope.logging.delivery import log, send_batch, send_waiting
from rollscope.logging.metric_values import metrics_snapshot
from rollscope.logging.snapshots import Snapshot, snapshot
from rollscope.logging.spool import Spool, default_folder
from rollscope.model import Split
from rollscope.transport import Transport, connection_from_environment

_BATCH_SECONDS = 1.0
_SMALL_BYTES = 100_000
_BATCH_BYTES = 6_000_000
_METRIC_BYTES = 60
_LONGEST_PAUSE = 15.0
_MAX_QUEUED = 100_000
_WARN_SECONDS = 60.0
# File names spell their digits as letters, since readers take a number for the training step.
_LETTERS = str.maketrans("0123456789", "abcdefghij")


class Logger:
    """A background logger that sends episodes and metrics from a training loop to a run.

    The run is created if it does not exist, and any number of loggers can share it. Only the
    constructor raises. Later errors become warnings of the `rollscope` logger in Python's
    `logging`.
    """

    def __init__(
        self,
        run: str,
        server: str | None = None,
        token: str | None = None,
        *,
        spool: str | Path | None = None,
        spool_mb: float = 2000,
    ) -> None:
        """Start the background threads. The server need not be running yet.

        `server` and `token` default to ROLLSCOPE_SERVER and ROLLSCOPE_TOKEN. Batches wait in the
        folder `spool` (default: ROLLSCOPE_SPOOL, or ~/.cache/rollscope/spool) until the server has
        them. Once they fill `spool_mb` megabytes, new ones are dropped unless they can be sent at
        once. Raises InvalidRequestError for a malformed URL or token.
        """
        self.run = run
        self.dropped = 0
        """How many calls were lost, to invalid arguments or a full spool."""
        self._connection = connection_from_environment(server, token)
        self._transport = Transport(*self._connection)
        folder = Path(spool) if spool else default_folder()
        self._spool = Spool(folder, self._transport.server, spool_mb * 1e6)
        self._warned: dict[str, float] = {}
        self._start()
        atexit.register(self.close)

    def add(
        self,
        rollouts: Any = None,
        *,
        train_step: int | None = None,
        split: Split | None = None,
        group: str | int | None = None,
        task: str | None = None,
        frames: Any = None,
        fps: float | None = None,
        format: str | None = None,
    ) -> None:
        """Copy one episode, a list of episodes or a list of groups, and return without waiting.

        An episode is an `Episode`, a dict, a trainer's own object, a list of chat messages, or a
        dict of arrays. The keywords apply to every episode of the call. Equal `group` labels within
        a step are one group, across calls and ranks. `frames` is one episode's video as a (time,
        height, width, 3) array, or a dict of them by camera. `format` names the reader, which is
        otherwise detected.

        It never raises. A call that is lost logs a warning and counts in `dropped`.
        """
        try:
            self._check_open()
            if split not in (None, "train", "eval"):
                raise ValueError(f"split must be train or eval, not {split!r}")
            fields = {
                "train_step": None if train_step is None else int(train_step),
                "group": None if group is None else str(group),
                "task": None if task is None else str(task),
                "fps": None if fps is None else float(fps),
                "format": None if format is None else str(format),
            }
            self._queue.append(snapshot(rollouts, frames, split=split, **fields))
        except Exception as error:
            self._drop(1, error)

    def log_metrics(self, train_step: int, metrics: Mapping[str, Any]) -> None:
        """Copy the trainer's own numbers for one step, such as entropy, and return without waiting.

        A value is a number, or a tensor or array of one element. NaN and infinities are kept, and
        nested dicts give names with slashes. Any other value is left out with a warning.

        It never raises. A call that is lost logs a warning and counts in `dropped`.
        """
        try:
            self._check_open()
            logged, refused = metrics_snapshot(train_step, metrics)
            if logged.values:
                self._queue.append(logged)
            if refused:
                names = ValueError(", ".join(refused[:10]))
                self._warn("Rollscope left out metrics that are not single numbers: %s", names)
        except Exception as error:
            self._drop(1, error, "metrics")

    def flush(self, timeout: float = 30) -> bool:
        """Wait until the server has everything that was added, and return True.

        Return False if the server is unavailable, or after `timeout` seconds.
        """
        self._pack()
        asked = time.monotonic()
        self._has_work.set()
        with self._progress:
            self._progress.wait_for(lambda: self._round_began > asked or self._is_stopped, timeout)
            return self._round_began > asked and self._round_succeeded

    def close(self, timeout: float = 30) -> None:
        """Flush for up to `timeout` seconds, then stop. It also runs when the process exits.

        Unsent batches stay in the spool, for the next logger or `rollscope send-spool`.
        """
        if self._closing.is_set() or self._pid != os.getpid():
            return
        atexit.unregister(self.close)
        self._closing.set()
        self.flush(timeout)
        self._is_stopped = True
        self._has_work.set()
        self._try_or_warn(self._release_unsent)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _check_open(self) -> None:
        # A forked child has no threads, and must not share sockets.
        if self._pid != os.getpid():
            self._transport = Transport(*self._connection)
            self._start()
        if self._closing.is_set() or len(self._queue) >= _MAX_QUEUED:
            raise OverflowError("the logger is closed, or its queue is full")

    def _start(self) -> None:
        self._pid, self._id, self._number = os.getpid(), secrets.token_hex(8), 0
        self._queue: deque[Snapshot | LoggedMetrics] = deque()
        self._packing, self._progress = threading.Lock(), threading.Condition()
        self._closing, self._has_work = threading.Event(), threading.Event()
        self._round_began, self._round_succeeded, self._is_stopped = 0.0, False, False
        for work in (self._pack_loop, self._send_loop):
            threading.Thread(target=work, name="rollscope", daemon=True).start()

    def _pack_loop(self) -> None:
        while not self._closing.wait(_BATCH_SECONDS):
            self._pack()

    def _pack(self) -> None:
        with self._packing:
            items, files, size = list[Item](), dict[str, bytes](), 0
            metrics: list[LoggedMetrics] = []
            for left in reversed(range(len(self._queue))):
                try:
                    if isinstance(call := self._queue.popleft(), LoggedMetrics):
                        metrics.append(call)
                        size += _METRIC_BYTES * len(call.values)
                    else:
                        item, own = call.files(f"add-{len(items)}".translate(_LETTERS))
                        items.append(item)
                        files |= own
                        size += sum(map(len, own.values()))
                except Exception as error:
                    self._drop(1, error)
                if (items or metrics) and (size > _BATCH_BYTES or not left):
                    self._spool_batch(items, files, metrics)
                    items, files, metrics, size = [], {}, [], 0

    def _spool_batch(
        self, items: list[Item], files: dict[str, bytes], metrics: list[LoggedMetrics]
    ) -> None:
        number, self._number = self._number, self._number + 1
        try:
            source = f"logged by process {self._pid} on {socket.gethostname()}"
            batch = Batch(logger=self._id, number=number, run=self.run, source=source, items=items)
            batch.metrics = metrics
            content = _zipped(batch, files)
            try:
                self._spool.put(self._id, number, content)
            except OSError as error:
                # Send it directly, unless a backlog shows that the server is unavailable.
                # Waiting for the server then would fill the memory.
                if self._spool.waiting(self._id):
                    raise
                try:
                    send_batch(self._transport, content)
                except RollscopeError:
                    raise error from None
        except Exception as error:
            self._drop(len(items) + len(metrics), error, "episodes" if items else "metrics")
        self._has_work.set()

    def _send_loop(self) -> None:
        pause = 0.25
        while not self._is_stopped:
            self._has_work.clear()
            began = time.monotonic()
            succeeded = self._try_or_warn(self._send)
            with self._progress:
                self._round_began, self._round_succeeded = began, succeeded
                self._progress.notify_all()
            pause = 0.25 if succeeded else min(2 * pause, _LONGEST_PAUSE)
            self._has_work.wait(_LONGEST_PAUSE if succeeded else pause)
        self._transport.close()

    def _send(self) -> None:
        for _ in send_waiting(self._transport, self._spool, self._id):
            if self._is_stopped:
                return

    def _release_unsent(self) -> None:
        if left := self._spool.release(self._id):
            log.warning(
                "Rollscope keeps %d unsent batches in %s. The next logger sends them, and so does "
                "`rollscope send-spool`.",
                left,
                self._spool.folder,
            )

    def _try_or_warn(self, work: Callable[[], None]) -> bool:
        try:
            work()
        except Exception as error:
            self._warn("Rollscope will try again later: %s", error)
            return False
        return True

    def _drop(self, count: int, error: Exception, what: str = "episodes") -> None:
        self.dropped += count
        self._warn(f"Rollscope dropped {what}: %s", error)

    def _warn(self, message: str, error: Exception) -> None:
        """Log each kind of warning at most once a minute, and not at every training step."""
        now = time.monotonic()
        if now - self._warned.get(message, -_WARN_SECONDS) >= _WARN_SECONDS:
            self._warned[message] = now
            log.warning(message, error)


def _zipped(batch: Batch, files: dict[str, bytes]) -> bytes:
    small = {name: content for name, content in files.items() if len(content) < _SMALL_BYTES}
    batch.joined = {name: len(content) for name, content in small.items()}
    large = {name: content for name, content in files.items() if name not in small}
    members = {MANIFEST: wire.encode(batch), JOINED: b"".join(small.values()), **large}
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()
