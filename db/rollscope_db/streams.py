"""Streams, and which import supplied which of their episodes.

A stream is one source file through its life: imported again, renamed, grown or repaired.
"""

from dataclasses import asdict, dataclass, field, replace

import numpy as np
from sqlalchemy import Connection, delete, insert, select, update

from rollscope_db.runs import RunRow, save_run
from rollscope_db.tables import streams, supplies

# Every file of some formats has the same name, so look-ups by name are bounded.
_NAMESAKES = 16

RECORD_HASH_BYTES = 8


@dataclass(frozen=True)
class Stream:
    run_id: int
    number: int
    name: str
    format: str
    start_key: int
    """A hash of its scope and first record."""
    name_key: int
    """A hash of its scope and file name."""
    records: bytes
    """An 8-byte hash of each record, in order."""
    writes: int = 0
    """Counts changes to its episodes, so that an importer notices another's."""
    problems: int = 0
    """The most bad records that any reading of it has met."""
    digest: int | None = None
    """Of the file and options that were last read to the end without a problem."""


@dataclass
class Supply:
    """What one file of one import supplied. It is committed with every batch."""

    run_id: int
    import_id: str
    file_key: int
    stream: int
    records: int
    """How many records the file had."""
    digest: int | None = None
    added: int = 0
    revised: int = 0
    grouping: list[str] = field(default_factory=list)
    ranges: list[list[int]] = field(default_factory=list)
    """Episode numbers, as [first, last + 1]."""

    @property
    def size(self) -> int:
        return sum(end - start for start, end in self.ranges)

    def cover(self, number: int) -> None:
        if self.ranges and self.ranges[-1][1] == number:
            self.ranges[-1][1] += 1
        else:
            self.ranges.append([number, number + 1])


def similar_streams(
    connection: Connection, run_id: int, start_key: int, name_key: int
) -> list[Stream]:
    """Streams that start alike or have the same name, oldest first."""
    in_run = select(streams).where(streams.c.run_id == run_id)
    namesakes = select(streams.c.number).where(
        streams.c.run_id == run_id, streams.c.name_key == name_key
    )
    latest = sorted(connection.scalars(namesakes))[-_NAMESAKES:]
    rows = [
        *connection.execute(in_run.where(streams.c.start_key == start_key)),
        *connection.execute(in_run.where(streams.c.number.in_(latest))),
    ]
    found = {row.number: Stream(**row._asdict()) for row in rows}
    return [found[number] for number in sorted(found)]


def has_digest(connection: Connection, run_id: int, start_key: int, digest: int) -> bool:
    column = streams.c
    query = select(column.digest).where(column.run_id == run_id, column.start_key == start_key)
    return digest in connection.scalars(query).all()


def add_stream(connection: Connection, run: RunRow, stream: Stream) -> Stream:
    """Number a new stream within the locked run."""
    stream = replace(stream, number=run.next_stream)
    connection.execute(insert(streams).values(asdict(stream)))
    save_run(connection, replace(run, next_stream=run.next_stream + 1))
    return stream


def update_stream(
    connection: Connection, stream: Stream, **values: int | str | bytes | None
) -> None:
    connection.execute(
        update(streams)
        .where(streams.c.run_id == stream.run_id, streams.c.number == stream.number)
        .values(values)
    )


def stream_writes(connection: Connection, run_id: int, number: int) -> int | None:
    query = select(streams.c.writes).where(streams.c.run_id == run_id, streams.c.number == number)
    return connection.execute(query).scalar()


def stream_name(connection: Connection, run_id: int, number: int) -> str:
    query = select(streams.c.name).where(streams.c.run_id == run_id, streams.c.number == number)
    return str(connection.execute(query).scalar_one())


def find_supplies(connection: Connection, run_id: int, stream: int | None = None) -> list[Supply]:
    query = select(supplies).where(supplies.c.run_id == run_id)
    found = []
    for row in connection.execute(
        query if stream is None else query.where(supplies.c.stream == stream)
    ):
        values = row._asdict()
        ranges = np.frombuffer(values.pop("episodes"), "<i8").reshape(-1, 2).tolist()
        found.append(Supply(**values, ranges=ranges))
    return found


def supplied_by(
    connection: Connection, run_id: int, import_id: str
) -> list[tuple[str, list[Supply]]]:
    """For each stream that the import has supplied, its format and the import's files."""
    by_stream: dict[int, list[Supply]] = {}
    for supply in find_supplies(connection, run_id):
        if supply.import_id == import_id and supply.ranges:
            by_stream.setdefault(supply.stream, []).append(supply)
    formats = select(streams.c.number, streams.c.format).where(streams.c.run_id == run_id)
    rows = connection.execute(formats.order_by(streams.c.number))
    return [(title, by_stream[number]) for number, title in rows if number in by_stream]


def save_supply(connection: Connection, supply: Supply) -> None:
    values = dict(vars(supply))
    values["episodes"] = np.array(values.pop("ranges"), "<i8").tobytes()
    connection.execute(
        delete(supplies).where(
            supplies.c.run_id == supply.run_id,
            supplies.c.import_id == supply.import_id,
            supplies.c.file_key == supply.file_key,
        )
    )
    connection.execute(insert(supplies), values)
