"""Reading the files of a large import in other processes, ahead of the one that stores them.

Batches come back in the files' order, so episodes get the same numbers on any number of cores.
"""

import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import cycle
from typing import Generic, TypeVar

from rollscope.scanning.executors import available_cores
from rollscope.scanning.ray_cluster import cluster_cpus, connect
from rollscope_backend.ingest.batches import Batch
from rollscope_backend.ingest.parallel.ray_reader import RayReader
from rollscope_backend.ingest.parallel.reader_process import Task, receive
from rollscope_backend.processes import ProcessDiedError, python
from rollscope_backend.readers.io.file_tree import Tree
from rollscope_backend.settings import Settings

T = TypeVar("T")

_MAX_PROCESSES = 4
"""More than this would wait for the storing process, and only use memory."""
_MAX_RAY_TASKS = 16
_BYTES_PER_PROCESS = 16_000_000
"""About what can be read in the time that a process takes to start."""
_TASKS_AHEAD = 3
_PIPE_BYTES = 1 << 20
_START = f"import gc; gc.disable(); from {Task.__module__} import main; main()"


def processes_for(size: int, settings: Settings) -> int:
    """How many processes should read so many bytes. With 1, the importer reads them itself."""
    if settings.ray_address:
        connect(settings.ray_address)
        return max(settings.import_processes or min(cluster_cpus(), _MAX_RAY_TASKS), 2)
    most = min(available_cores(), _MAX_PROCESSES, size // _BYTES_PER_PROCESS)
    return settings.import_processes or max(most, 1)


class ReadAhead(Generic[T]):
    """Hands out the files of a plan in order, each with the batches of its tasks if it has any."""

    def __init__(self, tree: Tree, plan: Iterable[tuple[T, list[Task]]], count: int) -> None:
        self._plan = iter(plan)
        bare, address = Tree(tree.settings), tree.settings.ray_address
        bare.paths, bare.sizes = tree.paths, tree.sizes
        self._processes: list[_Process] | list[RayReader] = (
            [RayReader(bare, address)] if address else [_Process(bare) for _ in range(count)]
        )
        self._turns: Iterator[_Process | RayReader] = cycle(self._processes)
        self._depth = _TASKS_AHEAD * count if count > 1 else 1
        self._files: deque[tuple[T, int]] = deque()
        self._waiting: deque[Task] = deque()
        self._started: deque[Iterator[Batch]] = deque()

    def __iter__(self) -> Iterator[tuple[T, Iterator[Batch] | None]]:
        self._look_ahead()
        while self._files:
            file, tasks = self._files.popleft()
            batches = self._batches(tasks)
            yield file, batches if tasks else None
            deque(batches, maxlen=0)  # Drain unread batches, which precede the next file's.
            self._look_ahead()

    def close(self) -> None:
        for process in self._processes:
            process.stop()

    def _batches(self, tasks: int) -> Iterator[Batch]:
        for _ in range(tasks):
            self._look_ahead()
            yield from self._started.popleft()

    def _look_ahead(self) -> None:
        while len(self._started) < self._depth:
            if self._waiting:
                self._started.append(next(self._turns).begin(self._waiting.popleft()))
            elif len(self._files) < self._depth and (planned := next(self._plan, None)):
                self._files.append((planned[0], len(planned[1])))
                self._waiting += planned[1]
            else:
                return


class _Process:
    """A reader process, started by its first task."""

    def __init__(self, tree: Tree) -> None:
        self._unsent: list[object] = [sys.path, tree]
        self._process: subprocess.Popen[bytes] | None = None

    def begin(self, task: Task) -> Iterator[Batch]:
        self._process = self._process or _start()
        assert self._process.stdin
        with suppress(BrokenPipeError):  # Reading its batches reports its death.
            for message in (*self._unsent, task):
                pickle.dump(message, self._process.stdin)
            self._process.stdin.flush()
        self._unsent = []
        return self._batches(self._process, task)

    def stop(self) -> None:
        if self._process:
            self._process.kill()
            with suppress(OSError), self._process:  # Closes the pipes, and waits.
                pass

    def _batches(self, process: "subprocess.Popen[bytes]", task: Task) -> Iterator[Batch]:
        assert process.stdout
        try:
            yield from receive(process.stdout)
        except (EOFError, pickle.UnpicklingError):
            raise ProcessDiedError(
                f"The process that was reading {task.file} died. If memory ran out, set "
                "ROLLSCOPE_IMPORT_PROCESSES=1. The same import adds the rest."
            ) from None


def _start() -> "subprocess.Popen[bytes]":
    # A process group of its own keeps Ctrl-C from it. The importer handles that.
    process = subprocess.Popen(
        python("-c", _START),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        process_group=0,
    )
    if sys.platform == "linux":
        import fcntl

        # Not Popen's `pipesize`, which fails once the user's processes hold 64 MB of pipes.
        for pipe in filter(None, (process.stdin, process.stdout)):
            with suppress(OSError):
                fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    return process
