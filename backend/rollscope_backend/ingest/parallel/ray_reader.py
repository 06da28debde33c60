"""Reading an import's files on a Ray cluster, whose nodes must see them at the same paths."""

import socket
from collections.abc import Iterator
from typing import Any

from rollscope.errors import UnavailableError
from rollscope.scanning.ray_cluster import RETRIES, connect, ray_errors
from rollscope_backend.ingest.batches import Batch
from rollscope_backend.ingest.parallel.reader_process import Task, batch_of, message_of
from rollscope_backend.readers.io.file_tree import Tree


class RayReader:
    """Ray reruns the task of a lost node, and leaves out the batches that it has delivered."""

    def __init__(self, tree: Tree, address: str) -> None:
        self._ray = connect(address)
        self._tree = self._ray.put(tree)
        # With backpressure, later tasks could hold every CPU while the first waits for its rerun.
        self._task = self._ray.remote(max_retries=RETRIES)(_read_on_node)
        self._running: dict[int, Any] = {}

    def begin(self, task: Task) -> Iterator[Batch]:
        stream = self._task.remote(self._tree, task)
        self._running[id(stream)] = stream
        return self._batches(stream)

    def stop(self) -> None:
        for stream in self._running.values():
            self._ray.cancel(stream, force=True)

    def _batches(self, stream: Any) -> Iterator[Batch]:
        with ray_errors():
            for reference in stream:
                yield batch_of(self._ray.get(reference))
        del self._running[id(stream)]


def _read_on_node(tree: Tree, task: Task) -> Iterator[object]:
    path = tree.paths[task.file]
    if not path.is_file() or path.stat().st_size < tree.sizes.get(task.file, 0):
        raise UnavailableError(
            f"The Ray node {socket.gethostname()} does not see {path} as this machine does. "
            "Keep the files, and for archives the data folder, on a shared file system."
        )
    for batch in task.read(tree):  # Ray calls `send`, which `yield from` would pass to the reader.
        yield message_of(batch)
