"""Rows of `scan_values`: reading and writing the values of a column."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from sqlalchemy import ColumnElement, Connection, delete, insert, select

from rollscope.columns import ColumnKind, Failure, Scan
from rollscope_db.columns import Integers, Mask
from rollscope_db.queries.scans import ScanRow
from rollscope_db.tables import scan_values
from rollscope_db.value_chunks import (
    CHUNK_SIZE,
    Chunk,
    Details,
    Stored,
    pack_chunk,
    pack_details,
    stamps_of,
    unpack_chunk,
    unpack_details,
)

_NUMBER = re.compile(r"[-+]?([0-9]{1,15}(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,2})?")


@dataclass
class NewValues:
    """Lists of equal length. `details` is by place in them."""

    numbers: list[int] = field(default_factory=list)
    digests: list[int] = field(default_factory=list)
    values: list[Stored] = field(default_factory=list)
    details: Details = field(default_factory=dict)


def kind_of(value: Stored, scan: Scan) -> ColumnKind | None:
    """A pattern's capture is stored as text, and counts as a number if it reads as one."""
    if value is None or isinstance(value, Failure):
        return None
    if isinstance(value, str):
        return "number" if scan.kind == "regex" and _NUMBER.fullmatch(value) else "choice"
    return "flag" if isinstance(value, bool) else "number"


def chunks_of(
    connection: Connection, row: ScanRow, numbers: Integers
) -> Iterator[tuple[slice, Chunk, bool]]:
    """For ascending episode numbers, yield those in each chunk, it, and whether it is current."""
    if not len(numbers):
        return
    column = scan_values.c
    between = column.chunk.between(int(numbers[0]) // CHUNK_SIZE, int(numbers[-1]) // CHUNK_SIZE)
    query = select(column.chunk, column.version, column.data).where(_of(row), between)
    for index, version, data in connection.execute(query):
        start, stop = numbers.searchsorted([index * CHUNK_SIZE, (index + 1) * CHUNK_SIZE])
        if start < stop:
            yield slice(start, stop), unpack_chunk(data), version == row.version


def lacking_values(
    connection: Connection,
    row: ScanRow,
    numbers: Integers,
    digests: Integers,
    *,
    or_failed: bool = False,
) -> Mask:
    """Tell which of these episodes, in ascending order, are unscanned or stale."""
    lacks = np.ones(len(numbers), bool)
    for here, chunk, is_current in chunks_of(connection, row, numbers):
        if is_current:
            slots = numbers[here] % CHUNK_SIZE
            lacks[here] = chunk.stamps[slots] != stamps_of(digests[here])
            if or_failed:
                failed = np.array([isinstance(value, Failure) for value in chunk.distinct])
                lacks[here] |= failed[chunk.codes[slots]]
    return lacks


def details_of(connection: Connection, row: ScanRow, numbers: Sequence[int]) -> Details:
    """Return the explanations and turns of a few episodes, by number, stale or not."""
    column, wanted = scan_values.c, set(numbers)
    indexes = column.chunk.in_({number // CHUNK_SIZE for number in wanted})
    return {
        number: detail
        for index, data in connection.execute(
            select(column.chunk, column.details).where(_of(row), indexes, column.details != b"")
        )
        for slot, detail in unpack_details(data).items()
        if (number := index * CHUNK_SIZE + slot) in wanted
    }


def write_values(connection: Connection, row: ScanRow, new: NewValues) -> None:
    """Store values under the run's lock, and update `row`, which the caller saves."""
    if not new.numbers:
        return
    numbers, stamps = np.array(new.numbers), stamps_of(np.array(new.digests))
    order = np.argsort(numbers, kind="stable")
    indexes, starts = np.unique(numbers[order] // CHUNK_SIZE, return_index=True)
    types, column = Counter(row.types), scan_values.c
    for index, places in zip(indexes.tolist(), np.split(order, starts[1:]), strict=True):
        this = _of(row) & (column.chunk == index)
        query = select(column.data, column.details).where(this, column.version == row.version)
        found = connection.execute(query).first()
        before, details = Chunk(), unpack_details(found.details if found else b"")
        if found:
            before = unpack_chunk(found.data)
        slots = numbers[places] % CHUNK_SIZE
        values = [new.values[place] for place in places.tolist()]
        after = before.with_values(slots, stamps[places], values)
        if details or new.details:
            for slot, place in zip(slots.tolist(), places.tolist(), strict=True):
                details.pop(slot, None)
                if place in new.details:
                    details[slot] = new.details[place]
        for chunk, sign in ((before, -1), (after, 1)):
            for value, count in chunk.counts():
                if kind := kind_of(value, row.scan):
                    types[kind] += sign * count
        connection.execute(delete(scan_values).where(this))
        key = {"run_id": row.run_id, "scan": row.id, "chunk": index, "version": row.version}
        packed = {"data": pack_chunk(after), "details": pack_details(details)}
        connection.execute(insert(scan_values), key | packed)
    row.types, row.writes = dict(+types), row.writes + 1


def _of(row: ScanRow) -> ColumnElement[bool]:
    return (scan_values.c.run_id == row.run_id) & (scan_values.c.scan == row.id)
