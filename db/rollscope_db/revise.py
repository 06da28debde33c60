"""Rewriting stored episodes outside any import, as when a tokenizer arrives."""

from collections.abc import Sequence
from dataclasses import replace

from msgspec.structs import astuple

from rollscope_db import tables
from rollscope_db.blobs.gc import free_blobs
from rollscope_db.blocks import Body
from rollscope_db.delete import delete_rows
from rollscope_db.dialects import insert_many
from rollscope_db.prepared_rows import Prepared, pack_all
from rollscope_db.queries.blocks import drop_unused_blocks, insert_bodies
from rollscope_db.queries.episodes import EpisodeRow, episodes_numbered
from rollscope_db.queries.runs import lock_run, save_run
from rollscope_db.queries.streams import count_write
from rollscope_db.store import Store


def revise_episodes(
    store: Store, run_id: int, revisions: Sequence[tuple[EpisodeRow, Prepared, Body]]
) -> None:
    """Rewrite stored episodes of one stream, which keep their numbers, places and groups.

    One that was revised or deleted since it was read is left alone. They must need no new blob.
    """
    stream = revisions[0][0].stream
    read_as = {row.summary.identity: row for row, _, _ in revisions}
    for row, item, _ in revisions:
        item.summary.identity, item.summary.line = row.summary.identity, row.summary.line
        item.summary.group_key = row.summary.group_key
    packed = pack_all(
        (item, body) for row, item, body in revisions if item.summary.digest != row.summary.digest
    )
    if not packed:
        return
    with store.writing() as connection:
        run = lock_run(connection, run_id)
        now = episodes_numbered(connection, run_id, (row.number for row in read_as.values()))
        rows = [
            (run_id, row.number, stream, block, slot, *astuple(item.summary))
            for block, group in enumerate(packed, run.next_block)
            for slot, item in enumerate(group.items)
            if now.get((row := read_as[item.summary.identity]).number) == row
            and not row.is_superseded
        ]
        delete_rows(connection, run_id, [values[1] for values in rows])
        insert_many(connection, tables.episodes, rows)
        insert_bodies(connection, run, packed)
        count_write(connection, run_id, [stream])
        next_block = run.next_block + len(packed)
        save_run(connection, replace(run, version=run.version + 1, next_block=next_block))
        touched = {row.block for row in read_as.values()} | set(range(run.next_block, next_block))
        unused = drop_unused_blocks(connection, run_id, touched, stream)
    free_blobs(store, unused)
