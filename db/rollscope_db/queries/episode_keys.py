"""Rows of `episode_keys`, by which an episode is recognised in any file of its run."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from sqlalchemy import Connection, bindparam, delete, select

from rollscope_db.dialects import in_chunks, insert_new
from rollscope_db.tables import episode_keys

_MAX_EPISODES_PER_KEY = 64


def add_keys(
    connection: Connection, run_id: int, stream: int, keys: Collection[tuple[int, int]]
) -> None:
    """Record pairs of key and episode, as a file of this stream gave them."""
    if keys:
        rows = [{"run_id": run_id, "stream": stream, "key": k, "episode": n} for k, n in keys]
        connection.execute(insert_new(connection, episode_keys), rows)


def given_elsewhere(
    connection: Connection, run_id: int, stream: int, keys: Iterable[int]
) -> dict[int, list[int]]:
    """Return, by key, the first episodes that the files of other streams gave it for."""
    column, found = episode_keys.c, defaultdict[int, list[int]](list)
    query = select(column.key, column.episode).where(
        column.run_id == run_id, column.stream != stream
    )
    for chunk in in_chunks(keys):
        for key, episode in connection.execute(query.where(column.key.in_(chunk))):
            if len(found[key]) < _MAX_EPISODES_PER_KEY:
                found[key].append(episode)
    return dict(found)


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
