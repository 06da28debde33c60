"""Rows of `streams`.

A stream is one source file through its life: imported again, renamed, grown or repaired.
"""

from dataclasses import dataclass, replace

from sqlalchemy import Connection, bindparam, insert, select, update

from rollscope_db.queries.runs import RunRow, save_run
from rollscope_db.tables import streams

# In some formats all files have one name, so a look-up by name is limited to this many.
_MAX_SAME_NAME = 16

RECORD_HASH_BYTES = 8

# Built once: an import runs these for every file, and building one costs more than running it.
_IN_RUN = streams.c.run_id == bindparam("run")
_THIS = _IN_RUN & (streams.c.number == bindparam("stream"))
_STARTS_ALIKE = _IN_RUN & (streams.c.start_key == bindparam("key"))
_ALIKE = select(streams).where(_STARTS_ALIKE)
_DIGESTS = select(streams.c.digest).where(_STARTS_ALIKE)
_NAMED = select(streams.c.number).where(_IN_RUN, streams.c.name_key == bindparam("key"))
_WRITES = select(streams.c.writes).where(_THIS)
_ADD, _UPDATE = insert(streams), update(streams).where(_THIS)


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


def similar_streams(
    connection: Connection, run_id: int, start_key: int, name_key: int
) -> list[Stream]:
    """Streams that start alike or have the same name, oldest first."""
    rows = list(connection.execute(_ALIKE, {"run": run_id, "key": start_key}))
    if latest := sorted(connection.scalars(_NAMED, {"run": run_id, "key": name_key}))[
        -_MAX_SAME_NAME:
    ]:
        query = select(streams).where(streams.c.run_id == run_id, streams.c.number.in_(latest))
        rows += connection.execute(query)
    found = {row.number: Stream(**row._asdict()) for row in rows}
    return [found[number] for number in sorted(found)]


def has_digest(connection: Connection, run_id: int, start_key: int, digest: int) -> bool:
    return digest in connection.scalars(_DIGESTS, {"run": run_id, "key": start_key}).all()


def add_stream(connection: Connection, run: RunRow, stream: Stream) -> Stream:
    """Number a new stream within the locked run."""
    stream = replace(stream, number=run.next_stream)
    connection.execute(_ADD, vars(stream))
    save_run(connection, replace(run, next_stream=run.next_stream + 1))
    return stream


def update_stream(
    connection: Connection, stream: Stream, **values: int | str | bytes | None
) -> None:
    connection.execute(_UPDATE, {"run": stream.run_id, "stream": stream.number, **values})


def count_write(connection: Connection, run_id: int, number: int, **values: object) -> None:
    """For a change to its episodes that no import's batch made."""
    change = _UPDATE.values(writes=streams.c.writes + 1, **values)
    connection.execute(change, {"run": run_id, "stream": number})


def stream_writes(connection: Connection, run_id: int, number: int) -> int | None:
    writes: int | None = connection.scalar(_WRITES, {"run": run_id, "stream": number})
    return writes


def stream_name(connection: Connection, run_id: int, number: int) -> str:
    query = select(streams.c.name).where(streams.c.run_id == run_id, streams.c.number == number)
    return str(connection.execute(query).scalar_one())
