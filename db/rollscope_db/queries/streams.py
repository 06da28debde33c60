"""Rows of `streams`.

A stream is the versions of a file that share records: imported again, renamed, grown or edited.
Within it, equal records are the same episode.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from rollscope_db.dialects import in_chunks
from rollscope_db.tables import episodes, runs, streams

# In some formats all files have one name, so a look-up by name is limited to this many.
_MAX_SAME_NAME = 16

# Built once: an import runs these for every file, and building one costs more than running it.
_IN_RUN = streams.c.run_id == bindparam("run")
_THIS = _IN_RUN & (streams.c.number == bindparam("stream"))
_GET = select(streams).where(_THIS)
_STARTING = select(streams.c.number).where(_IN_RUN, streams.c.start_key == bindparam("key"))
_NAMED = select(streams.c.number).where(_IN_RUN, streams.c.name_key == bindparam("key"))
_WRITES = select(streams.c.writes).where(_THIS)
_ADD, _UPDATE = insert(streams), update(streams).where(_THIS)


@dataclass
class Stream:
    run_id: int
    number: int
    """That of its first version."""
    name: str
    format: str
    start_key: int
    """A hash of its scope and first record."""
    name_key: int
    """A hash of its scope and file name."""
    writes: int = 0
    """Counts changes to its episodes, so that an importer notices another's."""
    group_scope: int | None = None
    """Its inferred groups span only streams with the same value. 0 is any; None is undecided."""
    is_apart: bool | None = None
    """It repeats another file's name and steps, so `group_scope` applies to all its groups."""
    last_steps: dict[str, Any] | None = None
    """Set while episodes at these or later steps can be appended without redoing any."""


def get_stream(connection: Connection, run_id: int, number: int) -> Stream | None:
    row = connection.execute(_GET, {"run": run_id, "stream": number}).first()
    return Stream(*row) if row else None


def streams_starting(connection: Connection, run_id: int, start_key: int) -> list[int]:
    return sorted(connection.scalars(_STARTING, {"run": run_id, "key": start_key}))


def streams_named(connection: Connection, run_id: int, name_key: int) -> list[int]:
    """Return the latest ones, newest first."""
    found = connection.scalars(_NAMED, {"run": run_id, "key": name_key})
    return sorted(found, reverse=True)[:_MAX_SAME_NAME]


def similar_in_any_run(connection: Connection, start_key: int, name_key: int) -> list[Stream]:
    """Return the streams that start alike, then the latest that have the same name."""
    found = []
    for condition in (streams.c.start_key == start_key, streams.c.name_key == name_key):
        query = select(streams).where(streams.c.run_id.in_(select(runs.c.id)), condition)
        latest = query.order_by(streams.c.run_id.desc(), streams.c.number.desc())
        found += [Stream(*row) for row in connection.execute(latest.limit(_MAX_SAME_NAME))]
    return found


def streams_at_step(connection: Connection, run_id: int, step: int) -> set[int]:
    column = episodes.c
    at_step = select(column.number).where(column.run_id == run_id, column.train_step == step)
    query = select(column.stream).where(column.run_id == run_id, column.number.in_(at_step))
    return set(connection.scalars(query))


def add_stream(connection: Connection, stream: Stream) -> None:
    connection.execute(_ADD, vars(stream))


def update_stream(connection: Connection, stream: Stream, **values: object) -> None:
    vars(stream).update(values)
    connection.execute(_UPDATE, {"run": stream.run_id, "stream": stream.number, **values})


def delete_streams(connection: Connection, run_id: int, numbers: Iterable[int]) -> None:
    for chunk in in_chunks(numbers):
        gone = (streams.c.run_id == run_id) & streams.c.number.in_(chunk)
        connection.execute(delete(streams).where(gone))


def count_write(connection: Connection, run_id: int, numbers: Iterable[int]) -> None:
    """Record a change to these streams' episodes that was not one of their own batches."""
    for chunk in in_chunks(numbers):
        changed = (streams.c.run_id == run_id) & streams.c.number.in_(chunk)
        connection.execute(update(streams).where(changed).values(writes=streams.c.writes + 1))


def clear_last_steps(connection: Connection, run_id: int, numbers: Iterable[int]) -> None:
    for chunk in in_chunks(numbers):
        changed = (streams.c.run_id == run_id) & streams.c.number.in_(chunk)
        connection.execute(update(streams).where(changed).values(last_steps=None))


def stream_writes(connection: Connection, run_id: int, number: int) -> int | None:
    writes: int | None = connection.scalar(_WRITES, {"run": run_id, "stream": number})
    return writes


def stream_name(connection: Connection, run_id: int, number: int) -> str:
    query = select(streams.c.name).where(streams.c.run_id == run_id, streams.c.number == number)
    return str(connection.execute(query).scalar_one())
