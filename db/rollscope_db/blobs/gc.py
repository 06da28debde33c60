"""Garbage collection of the blobs that a deletion, a kill or a failure has left unused.

Blobs are stored before their rows and deleted after them, and listed as pending meanwhile. Only
listed blobs are checked: a full scan would be slow, and in a wrong location would destroy data.
"""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import Connection, select

from rollscope_db.blobs.base import noted_at
from rollscope_db.dialects import Lock, hold_lock, in_chunks
from rollscope_db.queries.jobs import STALE_SECONDS, running_jobs
from rollscope_db.store import Store
from rollscope_db.tables import blob_uses

# Longer than it takes to store one batch's blobs and commit its rows.
_SETTLED_SECONDS = 3600


def free_blobs(store: Store, candidates: Collection[str]) -> None:
    """Delete the unused ones. Call it after the commit, so that a crash loses no blob in use."""
    for chunk in in_chunks(candidates, 500):
        with store.writing() as connection:
            hold_lock(connection, Lock.BLOBS)
            store.blobs.delete(_unused(connection, chunk))


def collect_garbage(store: Store) -> None:
    if not (notes := store.blobs.pending()):
        return
    with store.reading() as connection:
        since = time.time() - STALE_SECONDS
        is_importing = any(job.seen_at > since for job in running_jobs(connection))
    for note in notes:
        is_settled = time.time() - noted_at(note) > _SETTLED_SECONDS
        if is_importing and not is_settled:
            continue  # The importer would have to store them again.
        noted = store.blobs.read_pending(note)
        with store.reading() as connection:
            unused = _unused(connection, noted)
        free_blobs(store, unused)
        if is_settled or not unused:  # Else its writer may yet store the rest of them.
            store.blobs.drop_pending(note)


@contextmanager
def collecting(store: Store, run_id: int | None) -> Iterator[None]:
    """Wrap a deletion from the run, so that its blobs are collected even after a crash."""
    with store.reading() as connection:
        used = select(blob_uses.c.blob).where(blob_uses.c.run_id == run_id).distinct()
        blobs = connection.scalars(used).all()
    note = None
    with suppress(OSError):  # A deletion must work on a full disk.
        note = store.blobs.note_pending(blobs) if blobs else None
    yield
    if note:
        store.blobs.drop_pending(note)
    collect_garbage(store)


def _unused(connection: Connection, blobs: Collection[str]) -> set[str]:
    unused = set(blobs)
    for chunk in in_chunks(blobs):
        used = select(blob_uses.c.blob).where(blob_uses.c.blob.in_(chunk)).distinct()
        unused.difference_update(connection.scalars(used))
    return unused
