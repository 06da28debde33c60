"""Reading rows of `episodes` and `tasks`."""

from collections.abc import Iterable
from typing import Any

from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, Text, cast, select

from rollscope_db.dialects import in_chunks
from rollscope_db.prepared_rows import Summary, Task
from rollscope_db.tables import episodes, tasks


class EpisodeRow(Struct, gc=False):
    number: int
    stream: int
    block: int
    slot: int
    summary: Summary


METRICS_TEXT = cast(episodes.c.metrics, Text)

_ROW: list[ColumnElement[Any]] = [
    METRICS_TEXT if column.name == "metrics" else column for column in list(episodes.columns)[1:]
]


def episodes_numbered(
    connection: Connection, run_id: int, numbers: Iterable[int]
) -> dict[int, EpisodeRow]:
    return {
        row.number: row
        for chunk in in_chunks(numbers)
        for row in _rows(connection, run_id, episodes.c.number.in_(chunk))
    }


def episodes_in_group(
    connection: Connection, run_id: int, train_step: int | None, group_key: int
) -> list[EpisodeRow]:
    # Numbers first: that query is answered from the index alone, so SQLite always picks it.
    query = select(episodes.c.number).where(
        episodes.c.run_id == run_id,
        episodes.c.train_step == train_step,
        episodes.c.group_key == group_key,
    )
    numbers = sorted(connection.scalars(query))
    rows = episodes_numbered(connection, run_id, numbers)
    return [rows[number] for number in numbers]


def tasks_keyed(
    connection: Connection, run_id: int, keys: Iterable[int | None] | None = None
) -> dict[int | None, Task]:
    """The tasks with these keys, or all of the run's."""
    query = select(tasks.c.key, tasks.c.name, tasks.c.text).where(tasks.c.run_id == run_id)
    queries = [query]
    if keys is not None:
        queries = [query.where(tasks.c.key.in_(chunk)) for chunk in in_chunks(set(keys) - {None})]
    return {key: Task(name, text) for one in queries for key, name, text in connection.execute(one)}


def _rows(connection: Connection, run_id: int, condition: ColumnElement[bool]) -> list[EpisodeRow]:
    rows = connection.execute(select(*_ROW).where(episodes.c.run_id == run_id, condition))
    return [
        EpisodeRow(number, stream, block, slot, Summary(*rest))
        for number, stream, block, slot, *rest in rows
    ]
