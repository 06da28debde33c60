"""Undoing imports. An episode stays while any import still supplies it."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from sqlalchemy import Connection, bindparam, delete, func, select

from rollscope.errors import ConflictError
from rollscope.imports import Undone
from rollscope_db.blobs.gc import free_blobs
from rollscope_db.column_cache import fill_segments
from rollscope_db.delete import delete_empty_run, delete_episodes, drop_unused_tasks
from rollscope_db.queries.blocks import drop_unused_blocks
from rollscope_db.queries.jobs import get_job, set_status
from rollscope_db.queries.provenance import Supply, find_supplies
from rollscope_db.queries.runs import RunRow, lock_run, save_run
from rollscope_db.queries.streams import RECORD_HASH_BYTES, count_write
from rollscope_db.store import Store
from rollscope_db.tables import episodes, streams, supplies


def undo_import(store: Store, import_id: str) -> Undone:
    """Remove the episodes that no other import supplied, and the run if that empties it."""
    with store.writing() as connection:
        job = get_job(connection, import_id)
        if job.status in ("queued", "running"):
            raise ConflictError("This import is still running. Undo it once it has finished.")
        if job.status == "undone":
            raise ConflictError("This import has been undone already.")
        undone, unused = Undone(0, 0, run_deleted=False), set[str]()
        if job.run_id is not None:
            run = lock_run(connection, job.run_id)
            undone, unused = _withdraw(connection, run, lambda one: one.import_id == import_id)
        set_status(connection, import_id, "undone")
    free_blobs(store, unused)
    if job.run_id is not None:
        fill_segments(store, job.run_id)
    store.checkpoint()
    return undone


def withdraw_supplies(store: Store, run_id: int, goes: Callable[[Supply], bool]) -> None:
    """Undo some files of an import, as long as others keep the run alive."""
    with store.reading() as connection:
        if {goes(supply) for supply in find_supplies(connection, run_id)} != {True, False}:
            return
    with store.writing() as connection:
        _, unused = _withdraw(connection, lock_run(connection, run_id), goes)
    free_blobs(store, unused)


def forget_unused_file(store: Store, supply: Supply) -> None:
    """Leave no trace of a file that gave no episode: neither a stream nor an empty run."""
    with store.writing() as connection:
        run = lock_run(connection, supply.run_id)
        for own in find_supplies(connection, run.id, supply.stream):
            if (own.import_id, own.file_key) == (supply.import_id, supply.file_key) and own.ranges:
                return  # It gave some in an earlier round of this import.
        connection.execute(
            delete(supplies).where(
                supplies.c.run_id == run.id,
                supplies.c.import_id == supply.import_id,
                supplies.c.file_key == supply.file_key,
            )
        )
        others = find_supplies(connection, run.id, supply.stream)
        _shorten_streams(connection, run.id, [supply], others)
        any_stream = select(streams.c.number).where(streams.c.run_id == run.id).limit(1)
        if connection.scalar(any_stream) is None:
            delete_empty_run(connection, run)


def drop_earlier_reading(store: Store, supply: Supply) -> int:
    """Remove the stream's episodes that this reading of its file did not give, and count them.

    Earlier imports then lose their claim to the file, or an undo would leave a mix of readings.
    """
    with store.writing() as connection:
        run = lock_run(connection, supply.run_id)
        supplied = _covered([supply], run)
        in_stream = select(episodes.c.number).where(
            episodes.c.run_id == run.id, episodes.c.stream == supply.stream
        )
        to_delete = [number for number in connection.scalars(in_stream) if not supplied[number]]
        if not to_delete:
            return 0
        touched = delete_episodes(connection, run.id, to_delete)
        connection.execute(
            delete(supplies).where(
                supplies.c.run_id == run.id,
                supplies.c.stream == supply.stream,
                supplies.c.import_id != supply.import_id,
            )
        )
        count_write(connection, run.id, supply.stream, digest=None)
        save_run(connection, replace(run, version=run.version + 1, updated_at=time.time()))
        unused = drop_unused_blocks(connection, run.id, touched, supply.stream)
    free_blobs(store, unused)
    return len(to_delete)


def _withdraw(
    connection: Connection, run: RunRow, goes: Callable[[Supply], bool]
) -> tuple[Undone, set[str]]:
    everyone = find_supplies(connection, run.id)
    own_supplies = [supply for supply in everyone if goes(supply)]
    others = [supply for supply in everyone if not goes(supply)]
    supplied = _covered(others, run)
    # From the streams, not from its own ranges, which a second attempt at the job starts afresh.
    in_run = select(episodes.c.number).where(episodes.c.run_id == run.id)
    to_delete = [
        number
        for stream in {supply.stream for supply in own_supplies}
        for number in connection.scalars(in_run.where(episodes.c.stream == stream))
        if not supplied[number]
    ]
    kept = int((_covered(own_supplies, run) & supplied).sum())
    undone = Undone(len(to_delete), kept, run_deleted=not others)
    if not others:
        return undone, delete_empty_run(connection, run)

    touched = delete_episodes(connection, run.id, to_delete)
    in_import = (supplies.c.run_id == run.id) & (supplies.c.import_id == bindparam("job"))
    if keys := [{"job": one.import_id, "file": one.file_key} for one in own_supplies]:
        this = in_import & (supplies.c.file_key == bindparam("file"))
        connection.execute(delete(supplies).where(this), keys)
    _shorten_streams(connection, run.id, own_supplies, others)
    drop_unused_tasks(connection, run.id)
    left = set(connection.scalars(select(streams.c.format).where(streams.c.run_id == run.id)))
    formats = {title: estimator for title, estimator in run.formats.items() if title in left}
    changed = replace(run, version=run.version + 1, updated_at=time.time(), formats=formats)
    save_run(connection, changed)
    return undone, drop_unused_blocks(connection, run.id, touched)


def _covered(found: list[Supply], run: RunRow) -> np.typing.NDArray[np.bool_]:
    covered = np.zeros(run.next_episode, bool)
    for supply in found:
        for start, end in supply.ranges:
            covered[start:end] = True
    return covered


def _shorten_streams(
    connection: Connection, run_id: int, withdrawn: list[Supply], others: list[Supply]
) -> None:
    """Cut each stream back to the records that another import had, or delete it."""
    lengths: dict[int, int] = {}
    for supply in others:
        lengths[supply.stream] = max(supply.records, lengths.get(supply.stream, 0))
    for number in {supply.stream for supply in withdrawn}:
        if number in lengths:
            records = func.substr(streams.c.records, 1, lengths[number] * RECORD_HASH_BYTES)
            count_write(connection, run_id, number, records=records, digest=None)
        else:
            this = (streams.c.run_id == run_id) & (streams.c.number == number)
            connection.execute(delete(streams).where(this))
