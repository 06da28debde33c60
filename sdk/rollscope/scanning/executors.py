"""Where a scan's work runs: a pool of local processes, or a Ray cluster."""

import os
import uuid
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from queue import LifoQueue
from typing import Any, Protocol

from rollscope.scanning.isolation import IsolatedProcess, Work
from rollscope.scanning.ray_cluster import RETRIES, cluster_cpus, connect, ray_errors

_MAX_LOCAL_PROCESSES = 8


class Executor(Protocol):
    width: int
    """How many lists of items it works on at a time."""

    def submit(self, items: Sequence[Any]) -> Future[list[Any]]:
        """Start on some items. Each gets a result or a `Failure`."""

    def result(self, future: Future[list[Any]]) -> list[Any]:
        """Wait for what `submit` started."""

    def close(self) -> None:
        """Stop all work."""


def executor_for(work: Work, ray: str | None, processes: int | None = None) -> Executor:
    return RayExecutor(work, ray) if ray else LocalPool(work, processes)


def available_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return cores or 1


class LocalPool:
    def __init__(self, work: Work, processes: int | None) -> None:
        self.width = processes or min(available_cores(), _MAX_LOCAL_PROCESSES)
        self._threads = ThreadPoolExecutor(self.width)
        self._processes = [IsolatedProcess(work) for _ in range(self.width)]
        self._idle: LifoQueue[IsolatedProcess] = LifoQueue()
        for process in self._processes:
            self._idle.put(process)

    def submit(self, items: Sequence[Any]) -> Future[list[Any]]:
        return self._threads.submit(self._map, items)

    def result(self, future: Future[list[Any]]) -> list[Any]:
        return future.result()

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for process in self._processes:
            process.close()
        self._threads.shutdown()

    def _map(self, items: Sequence[Any]) -> list[Any]:
        process = self._idle.get()
        try:
            return process.map(items)
        finally:
            self._idle.put(process)


class RayExecutor:
    """Each task runs the same isolated process as the pool. Ray reruns those of a lost node."""

    def __init__(self, work: Work, address: str) -> None:
        self._ray = connect(address)
        self.width = cluster_cpus()
        self._key, self._work = uuid.uuid4().hex, self._ray.put(work)
        self._task = self._ray.remote(max_retries=RETRIES)(_map_on_node)
        self._running: dict[Future[list[Any]], Any] = {}

    def submit(self, items: Sequence[Any]) -> Future[list[Any]]:
        reference = self._task.remote(self._key, self._work, items)
        future: Future[list[Any]] = reference.future()
        self._running[future] = reference
        return future

    def result(self, future: Future[list[Any]]) -> list[Any]:
        with ray_errors():
            results = future.result()
        del self._running[future]
        return results

    def close(self) -> None:
        for reference in self._running.values():
            self._ray.cancel(reference, force=True)


_on_this_worker: dict[str, IsolatedProcess] = {}


def _map_on_node(key: str, work: Work, items: Sequence[Any]) -> list[Any]:
    if key not in _on_this_worker:
        _on_this_worker.clear()
        _on_this_worker[key] = IsolatedProcess(work)
    return _on_this_worker[key].map(items)
