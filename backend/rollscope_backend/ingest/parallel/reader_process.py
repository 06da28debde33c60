"""A process that reads files for an import: tasks on standard input, batches on standard output."""

import gc
import os
import pickle
import sys
import threading
import traceback
from collections.abc import Iterator
from dataclasses import dataclass, replace
from queue import Queue, SimpleQueue
from typing import IO

import msgspec

from rollscope.reading import ImportOptions, Reader
from rollscope_backend.ingest.batches import Batch, batches_of
from rollscope_backend.processes import lower_priority, take_standard_output
from rollscope_backend.readers.io.file_slices import FileSlice, Slice
from rollscope_backend.readers.io.file_tree import Tree
from rollscope_db.prepared_rows import Packed

_BATCHES_AHEAD = 3

_decode_blocks = msgspec.msgpack.Decoder(list[Packed]).decode


@dataclass(frozen=True)
class Task:
    reader: type[Reader]
    file: str
    part: Slice | None
    options: ImportOptions

    def read(self, tree: Tree) -> Iterator[Batch]:
        file = FileSlice(tree, self.file, self.part) if self.part else tree.file(self.file)
        return batches_of(self.reader(), file, self.options)


def receive(answers: IO[bytes]) -> Iterator[Batch]:
    """The batches of the next task. Raises EOFError or UnpicklingError if the process died."""
    while message := pickle.load(answers):
        yield batch_of(message)


def batch_of(message: tuple[Batch, bytes | list[Packed]]) -> Batch:
    batch, blocks = message
    batch.blocks = _decode_blocks(blocks) if isinstance(blocks, bytes) else blocks
    return batch


def message_of(batch: Batch) -> tuple[Batch, bytes | list[Packed]]:
    """MessagePack is several times as fast as pickle, but refuses lone surrogates."""
    try:
        return replace(batch, blocks=[]), msgspec.msgpack.encode(batch.blocks)
    except UnicodeEncodeError:
        return replace(batch, blocks=[]), batch.blocks


def _listen(tasks: SimpleQueue[Task]) -> None:
    """Standard input closes when the import ends, even if it was killed."""
    try:
        while True:
            tasks.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


def _send(outbox: "Queue[object]", answers: IO[bytes]) -> None:
    try:
        while True:
            pickle.dump(outbox.get(), answers, pickle.HIGHEST_PROTOCOL)
            answers.flush()
    finally:
        os._exit(0)


def main() -> None:
    answers = take_standard_output()
    lower_priority()
    try:
        sys.path[:] = pickle.load(sys.stdin.buffer)
        tree: Tree = pickle.load(sys.stdin.buffer)
    except (EOFError, pickle.UnpicklingError):
        return
    tasks: SimpleQueue[Task] = SimpleQueue()
    outbox: Queue[object] = Queue(_BATCHES_AHEAD)
    threading.Thread(target=_listen, args=[tasks], daemon=True).start()
    threading.Thread(target=_send, args=[outbox, answers], daemon=True).start()
    gc.freeze()
    gc.enable()  # It was off while the modules loaded.
    try:
        while task := tasks.get():
            for batch in task.read(tree):
                outbox.put(message_of(batch))
            outbox.put(None)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
