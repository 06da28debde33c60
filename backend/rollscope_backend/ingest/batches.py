"""From a file to batches that are ready to be stored. It needs no store, so any process can."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from rollscope.errors import BadInputError, LimitError
from rollscope.reading import Entry, ImportOptions, Problem, Reader
from rollscope_backend.ingest.summarize import prepare
from rollscope_backend.readers.formats.slime import memagent
from rollscope_backend.readers.formats.slime.reader import SlimeReader
from rollscope_backend.readers.io.collect_files import cause_of
from rollscope_backend.readers.io.file_tree import TreeFile
from rollscope_db.prepared_rows import Packed, Packer

INVALID_REWARDS = "Some rewards are NaN or infinite. They count as unscored."
_BATCH_EPISODES = 2000
_BATCH_BYTES = 24_000_000
_BURST_ENTRIES = 48
_BURST_BYTES = 200_000


@dataclass
class Batch:
    blocks: list[Packed] = field(default_factory=list)
    media: dict[str, bytes | Path] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    notes: dict[str, None] = field(default_factory=dict)
    grouping: dict[str, None] = field(default_factory=dict)
    undecoded: int = 0
    """Episodes whose text stays token ids."""
    position: int = 0
    """How far into the file on disk it ends."""
    gave_up: bool = False
    """A fault stopped the reader, so nothing later in the file may be read."""


def batches_of(
    reader: Reader,
    file: TreeFile,
    options: ImportOptions,
    decode: Callable[[Entry], bool] | None = None,
) -> Iterator[Batch]:
    batch, packer, count, size = Batch(), Packer(), 0, 0
    try:
        for entry in _in_bursts(_entries(reader, file, options), file):
            if isinstance(entry, Problem):
                batch.problems.append(entry)
            elif added := _add(batch, packer, entry, reader, file, options, decode):
                count, size = count + 1, size + added
            if size > _BATCH_BYTES or count + len(batch.problems) >= _BATCH_EPISODES:
                batch.blocks, batch.position = packer.take(), file.position
                yield batch
                batch, count, size = Batch(), 0, 0
    except _GaveUpError as stop:
        batch.problems.append(Problem(str(stop)))
        batch.gave_up = True
    batch.blocks, batch.position = packer.take(), file.position
    file.media.clear()
    if batch.blocks or batch.problems:
        yield batch


def guarded(reader: Reader, file: TreeFile, options: ImportOptions) -> Iterator[Entry | Problem]:
    """Whatever stops a reader costs only the rest of its file."""
    try:
        yield from _entries(reader, file, options)
    except _GaveUpError as stop:
        yield Problem(str(stop))


def holds_token_ids(reader: Reader, entry: Entry) -> bool:
    return memagent.CHUNKS in entry.episode.metrics and isinstance(reader, SlimeReader)


class _GaveUpError(Exception):
    pass


def _entries(reader: Reader, file: TreeFile, options: ImportOptions) -> Iterator[Entry | Problem]:
    try:
        yield from reader.read(file, options)
    except (BadInputError, LimitError, OSError) as error:
        raise _GaveUpError(cause_of(error)) from None
    except Exception as error:
        fault = f"{type(error).__name__}: {error}"
        raise _GaveUpError(
            f"the {reader.name} reader failed ({fault}); the rest was not read"
        ) from None


def _in_bursts(entries: Iterator[Entry | Problem], file: TreeFile) -> Iterator[Entry | Problem]:
    """Reading many small entries and then preparing them is a sixth faster than taking turns."""
    burst: list[Entry | Problem] = []
    size = 0
    try:
        for entry in entries:
            burst.append(entry)
            if isinstance(entry, Entry) and not (file.media or entry.episode.series):
                size += len(entry.source)
                if size < _BURST_BYTES and len(burst) < _BURST_ENTRIES and not entry.episode.traces:
                    continue
            yield from burst
            burst, size = [], 0
    except _GaveUpError:
        yield from burst
        raise
    yield from burst


def _add(
    batch: Batch,
    packer: Packer,
    entry: Entry,
    reader: Reader,
    file: TreeFile,
    options: ImportOptions,
    decode: Callable[[Entry], bool] | None,
) -> int:
    """Returns how many bytes it adds, or 0 if it is no valid episode."""
    try:
        if holds_token_ids(reader, entry) and not (decode and decode(entry)):
            batch.undecoded += 1
        item, body = prepare(entry, options)
    except BadInputError as error:
        batch.problems.append(Problem(str(error), entry.line))
        return 0
    if entry.grouping:
        batch.grouping[entry.grouping] = None
    if entry.notes:
        batch.notes |= dict.fromkeys(entry.notes)
    if item.summary.invalid_reward:
        batch.notes[INVALID_REWARDS] = None
    size = packer.add(item, body)
    for blob in item.blobs:
        if (content := file.media.pop(blob, None)) is not None:
            batch.media[blob] = content
            size += len(content) if isinstance(content, bytes) else 0
    return size
