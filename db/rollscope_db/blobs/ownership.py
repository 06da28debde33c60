"""Ties a database to the location of its blobs.

With the wrong location, images would be missing or scattered. With another database's, deleting
a run would delete images that the other still uses.
"""

import uuid

from sqlalchemy import Connection, insert, select, update

from rollscope.errors import UnavailableError
from rollscope_db.blobs.base import OWNER, Blobs
from rollscope_db.dialects import Lock, hold_lock
from rollscope_db.tables import blob_home, blob_uses

_SAMPLE = 50


def is_current_location(connection: Connection, blobs: Blobs) -> bool:
    row = connection.execute(select(blob_home)).first()
    if row is None or row.url != blobs.url:
        return False
    return not blobs.url or bool(blobs.owner() == row.id)


def database_id(connection: Connection) -> str:
    return str(connection.execute(select(blob_home.c.id)).scalar_one())


def assign_database_id(connection: Connection) -> None:
    """Commit this before `claim_location`, or a crash could leave blobs with an unknown owner."""
    hold_lock(connection, Lock.SCHEMA)
    if connection.scalar(select(blob_home.c.id)) is None:
        connection.execute(insert(blob_home).values(id=uuid.uuid4().hex))


def claim_location(connection: Connection, blobs: Blobs) -> None:
    """Use a location that is the database's first, or that its blobs have been copied to."""
    hold_lock(connection, Lock.SCHEMA)
    row = connection.execute(select(blob_home)).one()
    owner = blobs.owner()
    if blobs.url and owner not in (None, row.id):
        raise UnavailableError(
            f"The blobs at {blobs.url} belong to another database. Correct ROLLSCOPE_DATABASE_URL, "
            "or give this one a place of its own in ROLLSCOPE_BLOB_URL."
        )
    if owner != row.id:
        if row.url:
            raise UnavailableError(_wrong_location_message(row.url, blobs.url))
        # A data folder has no owner file, so a copy of it is recognised by its blobs.
        used = select(blob_uses.c.blob).distinct().limit(_SAMPLE)
        if row.url == "" and blobs.url and blobs.missing(connection.scalars(used).all()):
            raise UnavailableError(
                f"This database keeps its blobs in its data folder, not at {blobs.url}. Unset "
                "ROLLSCOPE_BLOB_URL, or first copy what is in blobs/ there."
            )
        if blobs.url:
            blobs.set_owner(row.id)
    connection.execute(update(blob_home).values(url=blobs.url))


def _wrong_location_message(home: str, given: str) -> str:
    if home == given:
        return (
            f"This database's blobs are not at {home}: `{OWNER}` is missing there. Check "
            "AWS_ENDPOINT_URL or the mount, or restore the blobs from a backup."
        )
    return (
        f"This database keeps its blobs at {home}, not in {given or 'the data folder'}. Set "
        "ROLLSCOPE_BLOB_URL to that, or first copy everything from there."
    )
