"""Storing batches of episodes, each exactly once."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from msgspec.structs import astuple
from sqlalchemy import Connection, bindparam, update

from rollscope.errors import ConflictError
from rollscope.model import Estimator
from rollscope_db import tables
from rollscope_db.column_cache import add_segment
from rollscope_db.delete import delete_rows
from rollscope_db.dialects import Lock, hold_lock, insert_many
from rollscope_db.prepared_rows import Packed, Prepared, items_in
from rollscope_db.queries.blocks import insert_bodies
from rollscope_db.queries.episode_keys import add_keys
from rollscope_db.queries.notes import add_new_notes, imported_note
from rollscope_db.queries.revisions import keep_revisions
from rollscope_db.queries.runs import RunRow, lock_run, save_run
from rollscope_db.queries.streams import Stream, count_write, stream_writes, update_stream
from rollscope_db.queries.superseded import TABLES, Stored, stored_as, stored_at
from rollscope_db.queries.versions import save_version
from rollscope_db.restored_columns import restore_columns
from rollscope_db.store import Store
from rollscope_db.version import Version


def is_change(item: Prepared, before: Stored | None, version: Version) -> bool:
    if before is None:
        return True
    differs = (before.digest, before.group_key) != (item.summary.digest, item.summary.group_key)
    if item.summary.partial and not before.partial and version.details.damaged:
        return False  # A bad record has cut short an episode that is stored whole.
    return differs and item.may_revise and version.details.may_revise


def find_stored(
    connection: Connection, version: Version, batch: Sequence[Prepared], aliases: Mapping[int, int]
) -> dict[int, Stored]:
    """Return the stored episodes of a batch, by its identities.

    `aliases` gives the numbers of those that another stream holds. They keep their groups.
    """
    run_id, identities = version.run_id, [item.summary.identity for item in batch]
    found = {one.identity: one for one in stored_as(connection, run_id, version.stream, identities)}
    borrowed = {key: aliases[key] for key in identities if key in aliases and key not in found}
    rows = {one.number: one for one in stored_at(connection, run_id, borrowed.values())}
    for item in batch if borrowed else ():
        if row := rows.get(borrowed.get(item.summary.identity, -1)):
            found[item.summary.identity] = row
            if not item.is_merged:
                item.summary.group_key = row.group_key or item.summary.group_key
    return found


class StreamWriter:
    """Writes one file's episodes into its stream, and keeps its `Version` up to date."""

    def __init__(
        self, store: Store, stream: Stream, version: Version, estimator: Estimator
    ) -> None:
        self._store = store
        self._stream = stream
        self._version = version
        self._estimator = estimator
        self._own_writes = 0

    def write(
        self,
        blocks: Sequence[Packed],
        media: Mapping[str, bytes | Path],
        aliases: Mapping[int, int] | None = None,
    ) -> None:
        """Compress outside the transaction, and retry if another writer changed the stream.

        `media` may lack a blob that came with an earlier batch.
        """
        batch, version = items_in(blocks), self._version
        while True:
            with self._store.reading() as connection:
                writes = self._writes(connection)
                is_new = writes == self._own_writes and not aliases
                stored = {} if is_new else find_stored(connection, version, batch, aliases or {})
            packed = list(self._changes(blocks, stored) if stored else blocks)
            blobs = {blob: media.get(blob) for item in items_in(packed) for blob in item.blobs}
            self._put(blobs)
            with self._store.writing() as connection:
                run = lock_run(connection, version.run_id)
                if self._writes(connection) != writes or (
                    aliases and find_stored(connection, version, batch, aliases) != stored
                ):
                    continue
                if blobs:
                    # A deletion may have freed one since. Under this lock none can.
                    hold_lock(connection, Lock.BLOBS, shared=True)
                    self._put(blobs)
                numbers = {key: one.number for key, one in stored.items()}
                if packed:
                    numbers |= self._insert(connection, run, packed, stored)
                    update_stream(connection, self._stream, writes=writes + 1)
                    self._own_writes += 1
                if stored and version.details.may_revise and version.name == self._stream.name:
                    _move_lines(connection, version, batch, stored)
                self._record(connection, run, batch, numbers)
                version.details.borrows |= any(o.stream != version.stream for o in stored.values())
                save_version(connection, version)
            return

    def _writes(self, connection: Connection) -> int:
        writes = stream_writes(connection, self._stream.run_id, self._stream.number)
        if writes is None:
            raise ConflictError("The run was deleted while this import was writing to it.")
        return writes

    def _record(
        self, connection: Connection, run: RunRow, batch: list[Prepared], numbers: dict[int, int]
    ) -> None:
        notes, keys = [], []
        for item in batch:
            number = numbers[item.summary.identity]
            if item.is_supplied:
                self._version.cover(number)
            if item.notes:
                notes += [imported_note(run, number, note) for note in item.notes]
            if item.keys:
                keys += [(key, number) for key in item.keys]
        add_new_notes(connection, notes)
        if restored := {numbers[one.summary.identity]: one for one in batch if one.columns}:
            restore_columns(connection, run.id, restored)
        add_keys(connection, run.id, self._stream.number, keys)

    def _changes(self, blocks: Sequence[Packed], stored: dict[int, Stored]) -> Iterator[Packed]:
        """Yield what must be written, with each stream's episodes in blocks of their own."""
        for block in blocks:
            slots = defaultdict(list)
            for slot, item in enumerate(block.items):
                before = stored.get(item.summary.identity)
                if is_change(item, before, self._version):
                    slots[before.stream if before else self._stream.number].append(slot)
            yield from map(block.only, slots.values())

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
        self, connection: Connection, run: RunRow, packed: list[Packed], stored: dict[int, Stored]
    ) -> dict[int, int]:
        """Return the number of each new episode, by identity. A revised one keeps its own."""
        numbers: dict[int, int] = {}
        rows: list[tuple[Any, ...]] = []
        revised = []
        for block, group in enumerate(packed, run.next_block):
            for slot, item in enumerate(group.items):
                key, *rest = astuple(item.summary)
                if before := stored.get(key):
                    place = (run.id, before.number, before.stream, block, slot, before.identity)
                    revised.append((before, (*place, *rest)))
                else:
                    number = numbers[key] = run.next_episode + len(rows)
                    rows.append((run.id, number, self._stream.number, block, slot, key, *rest))
        if revised:
            self._revise(connection, revised)
        insert_many(connection, tables.episodes, rows)
        add_segment(connection, run.id, rows)
        insert_bodies(connection, run, packed)
        details = self._version.details
        components = (name for group in packed for item in group.items for name in item.components)
        details.components = list(dict.fromkeys([*details.components, *components]))
        changed_run = replace(
            run,
            updated_at=time.time(),
            version=run.version + bool(revised),
            next_episode=run.next_episode + len(rows),
            next_block=run.next_block + len(packed),
            formats=run.formats | {details.format: self._estimator},
            components=list(dict.fromkeys([*run.components, *details.components])),
        )
        save_run(connection, changed_run)
        self._version.added += len(rows)
        self._version.revised += sum(one.is_supplied for one in items_in(packed)) - len(rows)
        return numbers

    def _revise(self, connection: Connection, rows: list[tuple[Stored, tuple[Any, ...]]]) -> None:
        run_id, numbers = self._version.run_id, [before.number for before, _ in rows]
        keep_revisions(connection, run_id, numbers, self._version.number)
        delete_rows(connection, run_id, numbers)
        for is_superseded, table in TABLES.items():
            values = [row for before, row in rows if before.is_superseded == is_superseded]
            insert_many(connection, table, values)
        count_write(connection, run_id, {one.stream for one, _ in rows} - {self._stream.number})


def _move_lines(
    connection: Connection, version: Version, batch: Sequence[Prepared], stored: dict[int, Stored]
) -> None:
    """Removing a bad line shifts the records after it, without changing their episodes."""
    moves = [
        {"episode": before.number, "new_line": item.summary.line}
        for item in batch
        if (before := stored.get(item.summary.identity))
        and before.stream == version.stream
        and before.line != item.summary.line
    ]
    if moves:
        column = tables.episodes.c
        this = (column.run_id == version.run_id) & (column.number == bindparam("episode"))
        move = update(tables.episodes).where(this).values(line=bindparam("new_line"))
        connection.execute(move, moves)
