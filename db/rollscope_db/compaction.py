"""Merging the small blocks that a logger's small batches leave behind."""

from collections import defaultdict
from dataclasses import replace

import zstandard
from sqlalchemy import Connection, bindparam, func, insert, select, update

from rollscope_db.blocks import TARGET_BYTES, Block, pack
from rollscope_db.column_cache import drop_segments
from rollscope_db.dialects import in_chunks, insert_many
from rollscope_db.queries.blocks import delete_blocks
from rollscope_db.queries.runs import lock_run, save_run
from rollscope_db.queries.streams import count_write
from rollscope_db.store import Store
from rollscope_db.tables import blob_uses, blocks, episodes, revisions

_SMALL_BYTES = TARGET_BYTES // 4
_WORTH_MERGING = 8


def compact_stream(store: Store, run_id: int, stream: int) -> None:
    with store.writing() as connection:
        run = lock_run(connection, run_id)
        column = episodes.c
        in_stream = select(column.number).where(column.run_id == run_id, column.stream == stream)
        places = select(column.block, column.slot, column.number).where(
            column.run_id == run_id, column.number.in_(in_stream)
        )
        members = defaultdict(list)
        for block, slot, number in connection.execute(places):
            members[block].append((slot, number))
        # An export of the run may have revised some, and undo needs their blocks as they are.
        revised = (revisions.c.run_id == run_id) & (revisions.c.stream == stream)
        pinned = set(connection.scalars(select(revisions.c.block).where(revised)))
        small = _small_blocks(connection, run_id, sorted(members.keys() - pinned))
        if len(small) < _WORTH_MERGING:
            return
        merges = _merges(small)
        for new, old in enumerate(merges, run.next_block):
            kept = [
                (block, slot, number) for block in old for slot, number in sorted(members[block])
            ]
            opened = {block: Block(small[block]) for block in old}
            bodies = [opened[block].body(slot) for block, slot, _ in kept]
            connection.execute(insert(blocks).values(run_id=run_id, number=new, data=pack(bodies)))
            _move(connection, run_id, old, new, [number for _, _, number in kept])
        count_write(connection, run_id, [stream])
        save_run(
            connection,
            replace(run, version=run.version + 1, next_block=run.next_block + len(merges)),
        )


def _small_blocks(connection: Connection, run_id: int, numbers: list[int]) -> dict[int, bytes]:
    query = select(blocks.c.number, blocks.c.data).where(
        blocks.c.run_id == run_id, func.length(blocks.c.data) < _SMALL_BYTES // 2
    )
    return {
        number: data
        for chunk in in_chunks(numbers)
        for number, data in connection.execute(query.where(blocks.c.number.in_(chunk)))
        if zstandard.frame_content_size(data) < _SMALL_BYTES
    }


def _merges(small: dict[int, bytes]) -> list[list[int]]:
    merges, room = list[list[int]](), 0
    for number in sorted(small):
        size = zstandard.frame_content_size(small[number])
        if size > room:
            merges.append([])
            room = TARGET_BYTES
        merges[-1].append(number)
        room -= size
    return merges


def _move(
    connection: Connection, run_id: int, old: list[int], new: int, numbers: list[int]
) -> None:
    this = (episodes.c.run_id == run_id) & (episodes.c.number == bindparam("episode"))
    drop_segments(connection, run_id, numbers)
    move = update(episodes).where(this).values(block=new, slot=bindparam("new_slot"))
    connection.execute(move, [{"episode": n, "new_slot": slot} for slot, n in enumerate(numbers)])
    blobs = delete_blocks(connection, run_id, old)
    insert_many(connection, blob_uses, [(run_id, new, blob) for blob in sorted(blobs)])
