"""Rows of `episode_keys`, by which an episode is recognised in any file of its run."""

from collections.abc import Collection, Iterable
from operator import itemgetter

from sqlalchemy import Connection, bindparam, delete, select

from rollscope_db import tables
from rollscope_db.dialects import in_chunks
from rollscope_db.tables import episode_keys

_HOLDERS = select(episode_keys.c.key, episode_keys.c.episode, episode_keys.c.stream).where(
    episode_keys.c.run_id == bindparam("run"),
    episode_keys.c.key.in_(bindparam("keys", expanding=True)),
)
_OTHER_STREAM = (
    select(tables.streams.c.number)
    .where(
        tables.streams.c.run_id == bindparam("run"), tables.streams.c.number != bindparam("stream")
    )
    .limit(1)
)


def add_keys(
    connection: Connection, run_id: int, stream: int, keys: Collection[tuple[int, int]]
) -> None:
    """Record pairs of key and episode, as a file of this stream gave them."""
    if not keys:
        return
    if connection.dialect.name == "sqlite":
        insert = "INSERT OR IGNORE INTO episode_keys (run_id, key, episode, stream) VALUES"
        rows = [(run_id, key, episode, stream) for key, episode in keys]
        connection.exec_driver_sql(f"{insert} (?, ?, ?, ?)", rows)
        return
    connection.exec_driver_sql(
        "INSERT INTO episode_keys (run_id, stream, key, episode) "
        "SELECT %s, %s, * FROM unnest(%s::bigint[], %s::bigint[]) ON CONFLICT DO NOTHING",
        (run_id, stream, [key for key, _ in keys], [episode for _, episode in keys]),
    )


def holders_of(
    connection: Connection, run_id: int, keys: Iterable[int]
) -> list[tuple[int, int, int]]:
    """Return the key, the episode and the stream that gave it, ordered by episode."""
    found = [
        (key, episode, stream)
        for chunk in in_chunks(keys)
        for key, episode, stream in connection.execute(_HOLDERS, {"run": run_id, "keys": chunk})
    ]
    return sorted(found, key=itemgetter(1))


def has_other_streams(connection: Connection, run_id: int, stream: int) -> bool:
    return connection.scalar(_OTHER_STREAM, {"run": run_id, "stream": stream}) is not None


def delete_keys(
    connection: Connection, run_id: int, streams: Collection[int], episodes: Collection[int]
) -> None:
    """Delete the keys that these streams gave, and those of these episodes."""
    column = episode_keys.c
    query = select(column.key, column.episode, column.stream).where(column.run_id == run_id)
    gone = [
        {"k": key, "e": episode, "s": stream}
        for key, episode, stream in connection.execute(query)
        if stream in streams or episode in episodes
    ]
    if gone:
        this = (column.key == bindparam("k"), column.episode == bindparam("e"))
        this_row = (column.run_id == run_id, *this, column.stream == bindparam("s"))
        connection.execute(delete(episode_keys).where(*this_row), gone)
