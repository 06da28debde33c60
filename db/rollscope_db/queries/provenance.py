"""Provenance, in the table `supplies`: which import supplied which episodes of a stream."""

from dataclasses import dataclass, field

import numpy as np
from sqlalchemy import Connection, bindparam, delete, insert, select

from rollscope_db.tables import streams, supplies

# Built once, since an import runs these with every batch.
_ADD_SUPPLY = insert(supplies)
_DELETE_SUPPLY = delete(supplies).where(
    *(column == bindparam(column.name) for column in supplies.primary_key)
)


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
        _DELETE_SUPPLY, {name: values[name] for name in ("run_id", "import_id", "file_key")}
    )
    connection.execute(_ADD_SUPPLY, values)
