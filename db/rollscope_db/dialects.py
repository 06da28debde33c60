"""The few operations that SQLite and PostgreSQL spell differently."""

import enum
import itertools
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

from sqlalchemy import Connection, Insert, Table, func, select

T = TypeVar("T")

_LOCK_SPACE = 0x526F6C6C  # "Roll"


class Lock(enum.IntEnum):
    SCHEMA = 1
    BLOBS = 2


def hold_lock(connection: Connection, lock: Lock, *, shared: bool = False) -> None:
    """Hold an advisory lock until the transaction ends. SQLite needs none: it has one writer."""
    if connection.dialect.name == "postgresql":
        take = func.pg_advisory_xact_lock_shared if shared else func.pg_advisory_xact_lock
        connection.execute(select(take(_LOCK_SPACE, int(lock))))


def insert_new(connection: Connection, table: Table) -> Insert:
    """Return an INSERT that skips rows whose key exists."""
    if connection.dialect.name == "postgresql":
        from sqlalchemy.dialects import postgresql

        return postgresql.insert(table).on_conflict_do_nothing()
    from sqlalchemy.dialects import sqlite

    return sqlite.insert(table).on_conflict_do_nothing()


def insert_many(connection: Connection, table: Table, rows: list[tuple[Any, ...]]) -> None:
    """Insert in bulk. Rows are in the table's column order, with JSON already as text."""
    if not rows:
        return
    names = ", ".join(f'"{column.name}"' for column in table.columns)
    if connection.dialect.name == "sqlite":
        marks = ", ".join("?" * len(table.columns))
        connection.exec_driver_sql(f"INSERT INTO {table.name} ({names}) VALUES ({marks})", rows)
        return
    import psycopg
    from sqlalchemy.exc import OperationalError

    driver: Any = connection.connection.driver_connection
    try:
        with driver.cursor().copy(f"COPY {table.name} ({names}) FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
    except psycopg.OperationalError as error:
        raise OperationalError("COPY", None, error) from error


def in_chunks(values: Iterable[T], size: int | None = None) -> Iterator[Sequence[T]]:
    """Yield chunks small enough for one IN list."""
    # Before 3.32, SQLite takes 999 parameters in a statement.
    size = size or (5000 if sqlite3.sqlite_version_info >= (3, 32) else 900)
    remaining = iter(values)
    while chunk := list(itertools.islice(remaining, size)):
        yield chunk
