"""Moving episodes between `episodes` and `superseded`, and reading from both."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from sqlalchemy import Connection, delete, func, insert, select

from rollscope_db.column_cache import drop_segments
from rollscope_db.dialects import in_chunks
from rollscope_db.tables import episodes, superseded

TABLES = {False: episodes, True: superseded}
"""By whether their episodes are superseded."""


class Stored(NamedTuple):
    """What an import needs to know of an episode that it may meet again."""

    is_superseded: bool
    number: int
    stream: int
    identity: int
    digest: int
    split: str
    train_step: int | None
    group_key: int | None
    line: int | None
    partial: bool


def stored_in(connection: Connection, run_id: int, streams: Iterable[int]) -> Iterator[Stored]:
    for chunk in in_chunks(streams):
        yield from _stored(connection, run_id, stream=chunk)


def stored_as(
    connection: Connection, run_id: int, stream: int, identities: Iterable[int]
) -> Iterator[Stored]:
    for chunk in in_chunks(identities):
        yield from _stored(connection, run_id, stream=[stream], identity=chunk)


def stored_at(connection: Connection, run_id: int, numbers: Iterable[int]) -> Iterator[Stored]:
    for chunk in in_chunks(numbers):
        yield from _stored(connection, run_id, number=chunk)


def move_episodes(
    connection: Connection, run_id: int, numbers: list[int], *, supersede: bool
) -> None:
    source, target = TABLES[not supersede], TABLES[supersede]
    drop_segments(connection, run_id, numbers)
    for chunk in in_chunks(numbers):
        these = (source.c.run_id == run_id) & source.c.number.in_(chunk)
        copy = insert(target).from_select(target.columns.keys(), select(source).where(these))
        connection.execute(copy)
        connection.execute(delete(source).where(these))


def superseded_by_step(connection: Connection, run_id: int) -> dict[tuple[str, int | None], int]:
    """Count them by split and training step."""
    place = (superseded.c.split, superseded.c.train_step)
    query = select(*place, func.count()).where(superseded.c.run_id == run_id).group_by(*place)
    return {(split, step): count for split, step, count in connection.execute(query)}


def has_superseded_group(connection: Connection, run_id: int, group_key: int) -> bool:
    column = superseded.c
    query = select(column.number).where(column.run_id == run_id, column.group_key == group_key)
    return connection.scalar(query.limit(1)) is not None


def _stored(connection: Connection, run_id: int, **among: Collection[int]) -> Iterator[Stored]:
    for is_superseded, table in TABLES.items():
        column, in_run = table.c, table.c.run_id == run_id
        # Numbers first: that query is answered from an index alone, so SQLite always picks it.
        numbers = select(column.number).where(in_run, *(column[k].in_(v) for k, v in among.items()))
        query = select(*(column[name] for name in Stored._fields[1:]))
        for row in connection.execute(query.where(in_run, column.number.in_(numbers))):
            yield Stored(is_superseded, *row)
