"""Processes that render. They keep torch, FFmpeg's crashes and the CPU work out of the API.

Pools built on multiprocessing, such as pebble, do not fit: their workers outlive a killed server,
and import modules from the user's working folder.
"""

import os
import pickle
import queue
import shutil
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, TypeVar

from rollscope.disk import cause_and_path
from rollscope.errors import LimitError, RollscopeError, UnavailableError
from rollscope_backend.processes import lower_priority, python, take_standard_output

T = TypeVar("T")

# With torch loaded, each holds 300 MB.
_IDLE_SECONDS = 600


class RenderPool:
    """A worker starts when it is first needed, and stops after ten idle minutes."""

    def __init__(self, count: int, timeout: float = threading.TIMEOUT_MAX) -> None:
        self._all = [_Worker(min(timeout, threading.TIMEOUT_MAX)) for _ in range(count)]
        # Last in, first out: the one that is already warm takes the next job.
        self._free: queue.LifoQueue[_Worker] = queue.LifoQueue()
        for worker in self._all:
            self._free.put(worker)

    def run(self, job: Callable[[], T], scratch: Path | None = None) -> T:
        """Waits for a free worker. If the server stops meanwhile, the worker removes `scratch`."""
        worker = self._free.get()
        try:
            result: T = worker.run(job, scratch)
            return result
        finally:
            self._free.put(worker)

    def close(self) -> None:
        for worker in self._all:
            worker.close()


class _Worker:
    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._process: subprocess.Popen[bytes] | None = None
        self._busy = threading.Lock()
        self._timer: threading.Timer | None = None
        self._closed = False

    def run(self, job: Callable[[], object], scratch: Path | None) -> Any:
        with self._busy:
            if self._timer:
                self._timer.cancel()
            jobs, results = self._pipes()
            timed_out = threading.Event()
            watchdog = threading.Timer(self._timeout, _kill, [self._process, timed_out])
            watchdog.daemon = True
            watchdog.start()
            try:
                jobs.write(pickle.dumps((job, scratch)))
                jobs.flush()
                result = pickle.load(results)
            except (EOFError, OSError, ValueError, pickle.UnpicklingError):
                self._stop()
                if timed_out.is_set():
                    raise LimitError(
                        f"Rendering took over {self._timeout:,g} seconds and was stopped. "
                        "ROLLSCOPE_RENDER_TIMEOUT_SECONDS raises the limit."
                    ) from None
                raise UnavailableError("The renderer stopped. It may lack memory.") from None
            finally:
                watchdog.cancel()
            self._timer = threading.Timer(_IDLE_SECONDS, self._stop_when_idle)
            self._timer.daemon = True
            self._timer.start()
        if isinstance(result, RollscopeError):
            raise result
        return result

    def close(self) -> None:
        self._closed = True
        if self._timer:
            self._timer.cancel()
        self._stop()

    def _pipes(self) -> tuple[IO[bytes], IO[bytes]]:
        if self._closed:
            raise UnavailableError("The server is stopping.")
        process = self._process
        if process is None or process.poll() is not None:
            self._stop()
            command = python("-m", __name__)
            process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            self._process = process
        assert process.stdin and process.stdout
        return process.stdin, process.stdout

    def _stop_when_idle(self) -> None:
        with self._busy:
            self._stop()

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process and process.stdin and process.stdout:
            with suppress(OSError):
                process.stdin.close()
            with suppress(subprocess.TimeoutExpired):
                process.wait(1)
            process.kill()
            process.wait()
            process.stdout.close()


def _kill(process: subprocess.Popen[bytes], timed_out: threading.Event) -> None:
    timed_out.set()
    process.kill()


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    lower_priority()
    results = take_standard_output()
    scratch = None
    try:
        while True:  # Standard input closes when the server stops, even if it was killed.
            job, scratch = pickle.load(sys.stdin.buffer)
            threading.Thread(target=_run_job, args=(job, results), daemon=True).start()
    except EOFError:
        if scratch:
            shutil.rmtree(scratch, ignore_errors=True)
        os._exit(0)


def _run_job(job: Callable[[], object], results: IO[bytes]) -> None:
    try:
        result = job()
    except RollscopeError as error:
        result = error
    except OSError as error:
        result = UnavailableError(f"The result cannot be written ({cause_and_path(error)}).")
    except BaseException:
        traceback.print_exc()
        result = RollscopeError("Rendering failed. The server's log has the details.")
    results.write(pickle.dumps(result))
    results.flush()


if __name__ == "__main__":
    _serve()
