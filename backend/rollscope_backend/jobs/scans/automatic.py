"""Finding the source fields that have few distinct values, which become columns unasked."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from rollscope import wire
from rollscope.columns import Scan
from rollscope.fields import EPISODE_FIELDS
from rollscope.model import Episode
from rollscope.scanning.values import parse_source
from rollscope_backend.readers.io.field_paths import flattened
from rollscope_backend.validation import is_column_name
from rollscope_db.blocks import Block, Section
from rollscope_db.queries.blocks import scan_blocks
from rollscope_db.queries.episodes import episodes_numbered
from rollscope_db.queries.runs import RunRow
from rollscope_db.queries.scans import ScanRow
from rollscope_db.store import Store

MAX_CHOICES = 50
"""A field that turns out to have more is dropped."""

_MAX_COLUMNS = 16
_ALWAYS_FEW = 8
_MAX_CHARS = 100
_LEAST_SAMPLE, _MOST_SAMPLE = 32, 200
_EARLIER = 3
_SAMPLE_BYTES = 20_000_000


def few_valued_paths(store: Store, run: RunRow, start: int) -> list[str]:
    """Judge by a sample of the episodes from `start` on. The shallowest come first."""
    values: dict[str, list[Any]] = defaultdict(list)
    repeats: dict[str, set[str]] = {}
    for block, slot in _sample(store, run, start):
        episode = wire.decode(block.piece(Section.EPISODE, slot), Episode)
        known = _known(episode, block.piece(Section.POLICY_TEXT, slot))
        for path, value in _fields(parse_source(block.piece(Section.SOURCE, slot)), episode):
            values[path].append(value)
            if repeats.get(path, True):
                equal = {name for name, other in known.items() if _is_same(value, other)}
                name = path.rpartition(".")[2]
                if episode.metrics.get(name, episode.metrics.get(path)) == value:
                    equal.add("metric")
                repeats[path] = repeats.get(path, equal) & equal
    found = [path for path, seen in values.items() if not repeats[path] and _are_few(seen)]
    return sorted(found, key=lambda path: path.count("."))


def new_columns(run: RunRow, paths: Iterable[str], rows: list[ScanRow]) -> Iterator[ScanRow]:
    """Each is named by its last key, or by its whole path where that is taken."""
    known = {row.scan.text for row in rows if row.scan.kind == "source"}
    taken = {row.name for row in rows} | set(EPISODE_FIELDS)
    room = _MAX_COLUMNS - sum(row.origin == "automatic" for row in rows)
    for path in paths:
        names = (path.rpartition(".")[2], path, f"source.{path}")
        name = next((name for name in names if name not in taken and is_column_name(name)), None)
        if name and room > 0 and path not in known and wire.printable(path) == path:
            taken.add(name)
            room -= 1
            yield ScanRow(run.id, name, Scan("source", path), "automatic")


def _sample(store: Store, run: RunRow, start: int) -> Iterator[tuple[Block, int]]:
    span = range(max(min(start, run.next_episode - _LEAST_SAMPLE), 0), run.next_episode)
    # One at random from each stretch, so that it keeps to no place within a group.
    edges = np.unique(np.linspace(span.start, span.stop, _MOST_SAMPLE + 1).astype(np.int64))
    numbers = np.random.default_rng(0).integers(edges[:-1], edges[1:]).tolist()
    # Some earlier ones too, for a field that is the same within each file.
    numbers += np.linspace(0, span.start, _EARLIER, dtype=np.int64).clip(0, span.start - 1).tolist()
    slots = defaultdict(list)
    with store.reading() as connection:
        for row in episodes_numbered(connection, run.id, numbers).values():
            slots[row.block].append(row.slot)
    size = 0
    for count, (number, block) in enumerate(scan_blocks(store, run.id, sorted(slots)), 1):
        for slot in slots[number]:
            size += len(block.piece(Section.SOURCE, slot))
            yield block, slot
        if size > _SAMPLE_BYTES and count > 1:
            return


def _fields(record: Any, episode: Episode) -> Iterable[tuple[str, Any]]:
    first = next(iter(record), None) if isinstance(record, list) else record
    pairs = flattened(first) if isinstance(first, dict) else ()
    found = {path: value for path, value in pairs if not isinstance(value, dict | None)}
    texts = {value for value in found.values() if isinstance(value, str)}
    names = {path.rpartition(".")[2] for path in found}
    info = {name: text for name, text in episode.info.items() if name not in names}
    return ({name: text for name, text in info.items() if text not in texts} | found).items()


def _known(episode: Episode, output: bytes) -> dict[str, Any]:
    names = ("reward", "logged_advantage", "train_step", "split", "task", "task_text", "group")
    known = {name: getattr(episode, name) for name in (*names, "success", "stop_reason")}
    return known | {"output": output[: 4 * _MAX_CHARS].decode(errors="replace")}


def _is_same(value: Any, other: Any) -> bool:
    if isinstance(other, str) and isinstance(value, str | int):
        return str(value).strip() == other.strip()
    return isinstance(value, bool) == isinstance(other, bool) and bool(value == other)


def _are_few(values: list[Any]) -> bool:
    for value in values:
        is_prose = isinstance(value, str) and (len(value) > _MAX_CHARS or "\n" in value)
        if is_prose or isinstance(value, list):
            return False
    distinct = set(values)
    most = min(max(len(values) // 4, _ALWAYS_FEW), MAX_CHOICES, len(values) - 1)
    # A constant text, such as the model, tells runs apart. A constant number is mostly a version.
    is_telling = len(distinct) > 1 or (isinstance(values[0], str) and values[0] != "")
    return len(distinct) <= most and is_telling
