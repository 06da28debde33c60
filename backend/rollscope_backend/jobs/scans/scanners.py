"""From a block of episodes to values. These are pure functions, which any process can run."""

from collections.abc import Sequence
from typing import Any

import msgspec

from rollscope import wire
from rollscope.columns import Failure, Scan
from rollscope.episodes import Value
from rollscope.scanning.values import checked_value, parse_source
from rollscope_backend.analysis.text_search import Search, search_of
from rollscope_backend.readers.io.field_paths import ABSENT, look_up
from rollscope_db.blocks import Block, Section

Task = tuple[bytes, list[tuple[Scan, list[int]]]]
"""A packed block, and each scan with the slots that it wants."""

_TEXT_OF_JSON = ("{", "[")


class _Info(msgspec.Struct):
    info: dict[str, str] = {}


def scan_block(task: Task) -> list[list[Value | Failure]]:
    data, wanted = task
    if not wanted:
        return []
    block = Block(data)
    slots = sorted({slot for scan, some in wanted if scan.kind == "source" for slot in some})
    paths = [scan.text for scan, _ in wanted if scan.kind == "source"]
    fields = dict(zip(slots, _source_fields(block, slots, paths), strict=True))
    return [
        [fields[slot][scan.text] for slot in some]
        if scan.kind == "source"
        else _matches(search_of(scan), block, some)
        for scan, some in wanted
    ]


def field_at(record: Any, path: str) -> Any:
    """Of several records, the first that has the field gives it. JSON in a string is entered."""
    found = look_up(record, path)
    if found is ABSENT and isinstance(record, list):
        every = (field_at(one, path) for one in record if isinstance(one, dict))
        return next((one for one in every if one is not ABSENT), ABSENT)
    start = path
    while found is ABSENT and (start := start.rpartition(".")[0]):
        if (holder := look_up(record, start)) is not ABSENT:
            inner = entered(holder)
            return ABSENT if inner is holder else field_at(inner, path[len(start) + 1 :])
    return found


def entered(value: Any) -> Any:
    """Return the object or list that a string holds as JSON, or else the value itself."""
    if isinstance(value, str) and value.startswith(_TEXT_OF_JSON):
        inner = parse_source(value.encode("utf-8", "surrogatepass"))
        return value if isinstance(inner, str) else inner
    return value


def info_of(encoded: bytes) -> dict[str, str]:
    """What a reader took from outside the record, such as the model in a log's header."""
    return wire.decode(encoded, _Info).info


def _source_fields(
    block: Block, slots: Sequence[int], paths: Sequence[str]
) -> list[dict[str, Value | Failure]]:
    if not slots:
        return []
    rows = []
    sources, episodes = (block.pieces(part, slots) for part in (Section.SOURCE, Section.EPISODE))
    for source, episode in zip(sources, episodes, strict=True):
        record, row, info = parse_source(source), {}, None
        for path in paths:
            if (found := field_at(record, path)) is ABSENT:
                info = info_of(episode) if info is None else info
                found = info.get(path)
            row[path] = checked_value(found)
        rows.append(row)
    return rows


def _matches(search: Search, block: Block, slots: Sequence[int]) -> list[Value | Failure]:
    if not search.has_groups:
        found = search.slots_in(block)
        return [slot in found for slot in slots]
    return list(map(checked_value, search.captures(block, slots)))
