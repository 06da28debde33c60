"""Storing batches of episodes, each exactly once."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec.structs import astuple
from sqlalchemy import Connection, bindparam, select, update

from rollscope.errors import ConflictError
from rollscope.model import Estimator
from rollscope_db import tables
from rollscope_db.blobs.gc import free_blobs
from rollscope_db.column_cache import add_segment
from rollscope_db.delete import delete_rows
from rollscope_db.dialects import Lock, hold_lock, in_chunks, insert_many
from rollscope_db.prepared_rows import Packed, Prepared, items_in
from rollscope_db.queries.blocks import drop_unused_blocks, insert_bodies
from rollscope_db.queries.notes import add_new_notes, imported_note
from rollscope_db.queries.provenance import Supply, save_supply
from rollscope_db.queries.runs import RunRow, lock_run, save_run
from rollscope_db.queries.streams import Stream, stream_writes, update_stream
from rollscope_db.store import Store


@dataclass(frozen=True)
class _Stored:
    number: int
    digest: int
    block: int
    line: int | None


class StreamWriter:
    """Writes one file's episodes into its stream, and keeps the file's `Supply` up to date."""

    def __init__(
        self, store: Store, stream: Stream, supply: Supply, estimator: Estimator, *, revise: bool
    ) -> None:
        self._store = store
        self._stream = stream
        self._supply = supply
        self._estimator = estimator
        self._revise = revise
        self._own_writes = 0

    def write(self, blocks: Sequence[Packed], media: Mapping[str, bytes | Path]) -> None:
        """Compress outside the transaction, and retry if another writer changed the stream.

        `media` may lack a blob that came with an earlier batch.
        """
        batch = items_in(blocks)
        while True:
            with self._store.reading() as connection:
                writes = self._writes(connection)
                stored = {} if writes == self._own_writes else self._stored(connection, batch)
            packed = list(self._changes(blocks, stored) if stored else blocks)
            blobs = {blob: media.get(blob) for item in items_in(packed) for blob in item.blobs}
            self._put(blobs)
            with self._store.writing() as connection:
                run = lock_run(connection, self._stream.run_id)
                if self._writes(connection) != writes:
                    continue
                if blobs:
                    # A deletion may have freed one since. Under this lock none can.
                    hold_lock(connection, Lock.BLOBS, shared=True)
                    self._put(blobs)
                numbers = self._insert(connection, run, packed, stored) if packed else {}
                if self._revise and stored:
                    _move_lines(connection, run.id, batch, stored)
                notes = []
                for item in batch:
                    key = item.summary.identity
                    number = stored[key].number if key in stored else numbers[key]
                    self._supply.cover(number)
                    if item.notes:
                        notes += [imported_note(run, number, note) for note in item.notes]
                add_new_notes(connection, notes)
                save_supply(connection, self._supply)
                if packed:
                    update_stream(connection, self._stream, writes=writes + 1, digest=None)
                    self._own_writes += 1
                replaced = {stored[key].block for key in numbers if key in stored}
                unused = drop_unused_blocks(connection, run.id, replaced, self._stream.number)
            free_blobs(self._store, unused)
            return

    def _writes(self, connection: Connection) -> int:
        writes = stream_writes(connection, self._stream.run_id, self._stream.number)
        if writes is None:
            raise ConflictError("The run was deleted while this import was writing to it.")
        return writes

    def _stored(self, connection: Connection, batch: Sequence[Prepared]) -> dict[int, _Stored]:
        column = tables.episodes.c
        in_stream = select(column.number).where(
            column.run_id == self._stream.run_id, column.stream == self._stream.number
        )
        query = select(column.identity, column.number, column.digest, column.block, column.line)
        return {
            identity: _Stored(*rest)
            for chunk in in_chunks(item.summary.identity for item in batch)
            for identity, *rest in connection.execute(
                query.where(
                    column.run_id == self._stream.run_id,
                    column.number.in_(in_stream.where(column.identity.in_(chunk))),
                )
            )
        }

    def _changes(self, blocks: Sequence[Packed], stored: dict[int, _Stored]) -> Iterator[Packed]:
        for block in blocks:
            if slots := [n for n, item in enumerate(block.items) if self._is_change(item, stored)]:
                yield block.only(slots)

    def _is_change(self, item: Prepared, stored: dict[int, _Stored]) -> bool:
        before = stored.get(item.summary.identity)
        may_revise = self._revise and item.may_revise
        return before is None or (may_revise and before.digest != item.summary.digest)

    def _put(self, blobs: Mapping[str, bytes | Path | None]) -> None:
        contents = {}
        for blob in self._store.blobs.missing(blobs):
            if (content := blobs[blob]) is None:
                raise ConflictError(
                    "A deletion removed media that this import needs. Run it again."
                )
            contents[blob] = content
        self._store.blobs.put(contents)

    def _insert(
        self, connection: Connection, run: RunRow, packed: list[Packed], stored: dict[int, _Stored]
    ) -> dict[int, int]:
        """Returns the number of each episode written, by identity. A revised one keeps its own."""
        numbers, rows, revised = {}, [], []
        next_episode = run.next_episode
        for block, group in enumerate(packed, run.next_block):
            for slot, item in enumerate(group.items):
                if before := stored.get(item.summary.identity):
                    number = before.number
                    revised.append(number)
                else:
                    number, next_episode = next_episode, next_episode + 1
                numbers[item.summary.identity] = number
                rows.append(
                    (run.id, number, self._stream.number, block, slot, *astuple(item.summary))
                )
        delete_rows(connection, run.id, revised)
        insert_many(connection, tables.episodes, rows)
        new_rows = [row for row in rows if row[1] >= run.next_episode] if revised else rows
        add_segment(connection, run.id, new_rows)
        insert_bodies(connection, run, packed)
        components = (name for group in packed for item in group.items for name in item.components)
        changed_run = replace(
            run,
            updated_at=time.time(),
            version=run.version + bool(revised),
            next_episode=next_episode,
            next_block=run.next_block + len(packed),
            formats=run.formats | {self._stream.format: self._estimator},
            components=list(dict.fromkeys([*run.components, *components])),
        )
        save_run(connection, changed_run)
        self._supply.added += len(rows) - len(revised)
        self._supply.revised += len(revised)
        return numbers


def _move_lines(
    connection: Connection, run_id: int, batch: Sequence[Prepared], stored: dict[int, _Stored]
) -> None:
    """Removing a bad line shifts the records after it, without changing their episodes."""
    moves = [
        {"episode": before.number, "new_line": item.summary.line}
        for item in batch
        if (before := stored.get(item.summary.identity)) and before.line != item.summary.line
    ]
    if moves:
        column = tables.episodes.c
        this = (column.run_id == run_id) & (column.number == bindparam("episode"))
        move = update(tables.episodes).where(this).values(line=bindparam("new_line"))
        connection.execute(move, moves)
