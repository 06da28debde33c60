"""Rows of `blocks`, with those that say which blobs each block uses."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
from sqlalchemy import Connection, delete, insert, select

from rollscope_db.blocks import Block
from rollscope_db.columns import Columns, Integers
from rollscope_db.dialects import in_chunks, insert_many, insert_new
from rollscope_db.prepared_rows import Packed
from rollscope_db.queries.episodes import episodes_numbered
from rollscope_db.queries.runs import RunRow
from rollscope_db.store import Store
from rollscope_db.tables import blob_uses, blocks, episodes, revisions, superseded, tasks

_SCAN_BLOCKS = 64


def load_block(connection: Connection, run_id: int, number: int) -> Block:
    query = select(blocks.c.data).where(blocks.c.run_id == run_id, blocks.c.number == number)
    return Block(connection.execute(query).scalar_one())


def scan_blocks(store: Store, run_id: int, numbers: Sequence[int]) -> Iterator[tuple[int, Block]]:
    return ((number, Block(data)) for number, data in packed_blocks(store, run_id, numbers))


def packed_blocks(store: Store, run_id: int, numbers: Sequence[int]) -> Iterator[tuple[int, bytes]]:
    """The blocks that still exist, fetched a few at a time so that no read stays open."""
    query = select(blocks.c.number, blocks.c.data).where(blocks.c.run_id == run_id)
    query = query.order_by(blocks.c.number)
    for chunk in in_chunks(numbers, _SCAN_BLOCKS):
        with store.reading() as connection:
            rows = connection.execute(query.where(blocks.c.number.in_(chunk))).all()
        yield from ((number, data) for number, data in rows)


def blocks_holding(
    store: Store, run_id: int, columns: Columns, rows: Integers
) -> Iterator[tuple[Block, list[int], list[int]]]:
    """The blocks of these episodes, each with its episodes' indexes in `rows` and their slots.

    One that a merge or a revision has moved since the columns were loaded is followed. One that
    has been deleted is left out.
    """
    numbers, homes, slots = (columns.keys[name][rows] for name in ("number", "block", "slot"))
    unread = np.arange(len(rows))
    while len(unread):
        unread = unread[np.argsort(homes[unread], kind="stable")]
        distinct, starts = np.unique(homes[unread], return_index=True)
        waiting = dict(zip(distinct.tolist(), np.split(unread, starts[1:]), strict=True))
        for number, block in scan_blocks(store, run_id, list(waiting)):
            here = waiting.pop(number)
            yield block, here.tolist(), slots[here].tolist()
        lost = {int(numbers[index]): index for some in waiting.values() for index in some}
        with store.reading() as connection:
            found = episodes_numbered(connection, run_id, lost).values()
        moved = [row for row in found if row.block not in waiting]
        unread = np.array([lost[row.number] for row in moved], np.int64)
        homes[unread], slots[unread] = [row.block for row in moved], [row.slot for row in moved]


def insert_bodies(connection: Connection, run: RunRow, packed: list[Packed]) -> None:
    """As the run's next blocks, along with the tasks that they name."""
    numbered = list(enumerate(packed, run.next_block))
    connection.execute(
        insert(blocks),
        [{"run_id": run.id, "number": number, "data": group.data} for number, group in numbered],
    )
    uses = {
        (run.id, number, blob)
        for number, group in numbered
        for item in group.items
        for blob in item.blobs
    }
    insert_many(connection, blob_uses, sorted(uses))
    named = {item.summary.task_key: item.task for group in packed for item in group.items}
    rows = [
        {"run_id": run.id, "key": key, "name": task.name, "text": task.text}
        for key, task in named.items()
        if task is not None
    ]
    if rows:
        connection.execute(insert_new(connection, tasks), rows)


def drop_unused_blocks(
    connection: Connection, run_id: int, candidates: Collection[int], stream: int | None = None
) -> set[str]:
    """Delete those of the blocks that no episode is in. Returns the blobs that they used."""
    if not candidates:
        return set()
    unused = set(candidates)
    for table in (episodes, superseded, revisions):
        column = table.c
        in_use = select(column.block).where(column.run_id == run_id).distinct()
        if stream is not None:
            # A block holds episodes of one stream only, which spares a scan of the run.
            in_stream = (column.run_id == run_id) & (column.stream == stream)
            in_use = in_use.where(column.number.in_(select(column.number).where(in_stream)))
        unused.difference_update(connection.scalars(in_use))
    return delete_blocks(connection, run_id, unused)


def delete_blocks(connection: Connection, run_id: int, numbers: Collection[int]) -> set[str]:
    """Return the blobs that they used."""
    blobs: set[str] = set()
    for chunk in in_chunks(numbers):
        connection.execute(
            delete(blocks).where(blocks.c.run_id == run_id, blocks.c.number.in_(chunk))
        )
        uses = (blob_uses.c.run_id == run_id) & blob_uses.c.block.in_(chunk)
        blobs.update(connection.scalars(select(blob_uses.c.blob).where(uses)))
        connection.execute(delete(blob_uses).where(uses))
    return blobs
