"""Rows of `revisions`: what episodes were before an import changed them."""

from collections.abc import Collection, Iterable, Mapping

from sqlalchemy import BigInteger, Connection, bindparam, delete, insert, literal, select

from rollscope_db.delete import delete_rows
from rollscope_db.dialects import in_chunks, insert_new
from rollscope_db.queries.superseded import TABLES, stored_at
from rollscope_db.tables import episodes, revisions

_THIS = (
    (revisions.c.run_id == bindparam("run"))
    & (revisions.c.number == bindparam("episode"))
    & (revisions.c.until == bindparam("version"))
)
_ROW = [revisions.c[column.name] for column in episodes.columns]


def keep_revisions(connection: Connection, run_id: int, numbers: list[int], version: int) -> None:
    """Copy the rows that a version is about to change. A second attempt keeps the first copy."""
    for chunk in in_chunks(numbers):
        for table in TABLES.values():
            these = (table.c.run_id == run_id) & table.c.number.in_(chunk)
            rows = select(table, literal(version, BigInteger)).where(these)
            copy = insert_new(connection, revisions).from_select(revisions.columns.keys(), rows)
            connection.execute(copy)


def revisions_of(connection: Connection, run_id: int) -> list[tuple[int, int, int]]:
    """Return the episode, the `until` and the block of each, in that order."""
    column = revisions.c
    query = select(column.number, column.until, column.block).where(column.run_id == run_id)
    return sorted((number, until, block) for number, until, block in connection.execute(query))


def unfinished_revisions(
    connection: Connection, run_id: int, stream: int, versions: Collection[int]
) -> list[tuple[int, int, int]]:
    """Like `revisions_of`, for the partial episodes that these versions of a stream changed."""
    column = revisions.c
    query = select(column.number, column.until, column.block).where(
        column.run_id == run_id, column.stream == stream, column.partial
    )
    return [(n, until, block) for n, until, block in connection.execute(query) if until in versions]


def restore_revisions(connection: Connection, run_id: int, until: Mapping[int, int]) -> set[int]:
    """Put one revision of each episode back in its place. Return the blocks that they were in."""
    stored = list(stored_at(connection, run_id, until))
    blocks = delete_rows(connection, run_id, list(until))
    for is_superseded, table in TABLES.items():
        keys = [
            {"run": run_id, "episode": one.number, "version": until[one.number]}
            for one in stored
            if one.is_superseded == is_superseded
        ]
        if keys:
            rows = select(*_ROW).where(_THIS)
            connection.execute(insert(table).from_select(table.columns.keys(), rows), keys)
    return blocks


def delete_revisions(connection: Connection, run_id: int, keys: Iterable[tuple[int, int]]) -> None:
    if rows := [{"run": run_id, "episode": number, "version": until} for number, until in keys]:
        connection.execute(delete(revisions).where(_THIS), rows)
