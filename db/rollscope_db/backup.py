"""A copy of the store as it was at one moment, taken while it is in use.

Rows go first, since every blob is stored before its row. A deletion can then take a blob that the
copied rows use. In that case the rows are copied again, so deletions need not wait.
"""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import URL, func, select

from rollscope.disk import writing_to
from rollscope.errors import ConflictError, NotFoundError, UnavailableError
from rollscope_db.atomic_files import sync_folder
from rollscope_db.blobs.base import Blobs
from rollscope_db.blobs.local import FolderBlobs
from rollscope_db.store import Store
from rollscope_db.tables import blob_uses

_ROUNDS = 5


@dataclass(frozen=True)
class Backup:
    database: Path
    blobs: int
    lost: list[str]
    """Blobs that rows use and the store does not have."""


def back_up(store: Store, folder: Path) -> Backup:
    """An earlier backup in the folder stays whole until this one is."""
    copies = _claim(folder, store.blobs.database)
    is_sqlite = store.url.drivername == "sqlite"
    database = folder / ("backup.sqlite" if is_sqlite else "backup.dump")
    draft = folder / f".draft-{os.getpid()}"
    lost: list[str] = []
    try:
        for _ in range(_ROUNDS):
            draft.unlink(missing_ok=True)
            draft.touch(0o600)
            used = _copy_sqlite(store, draft) if is_sqlite else _dump_postgresql(store, draft)
            before, lost = lost, _copy_blobs(store.blobs, copies, used)
            if set(lost) <= set(before):  # Missing twice in a row means lost, not just deleted.
                with writing_to(database), draft.open("rb+") as file:
                    os.fsync(file.fileno())
                draft.replace(database)
                sync_folder(folder)
                return Backup(database, len(used), lost)
    finally:
        draft.unlink(missing_ok=True)
    raise ConflictError("Images kept being deleted during the backup. Run it again.")


def _claim(folder: Path, database_id: str) -> FolderBlobs:
    copies = FolderBlobs(folder / "blobs")
    if copies.owner() != database_id:
        if any(path.is_file() for path in folder.rglob("*")):
            raise ConflictError(
                f"{folder} holds something other than a backup of this store. Name a new folder."
            )
        copies.set_owner(database_id)
    return copies


def _copy_sqlite(store: Store, draft: Path) -> list[str]:
    with store.reading() as connection, closing(sqlite3.connect(draft)) as target:
        used = list(connection.scalars(select(blob_uses.c.blob).distinct()))
        source: Any = connection.connection.driver_connection
        try:
            source.backup(target)  # Within the transaction, so of the same moment.
        except sqlite3.Error as error:
            raise UnavailableError(f"The backup in {draft.parent} failed: {error}.") from None
    return used


def _dump_postgresql(store: Store, draft: Path) -> list[str]:
    if not (program := shutil.which("pg_dump")):
        raise UnavailableError("A backup of PostgreSQL needs its `pg_dump` on the PATH.")
    url = store.url
    # Anyone on the machine can read a command's arguments, but not its environment.
    password = url.password or url.query.get("password")
    secret = {"PGPASSWORD": str(password)} if password else {}
    target = URL.create("postgresql", url.username, None, url.host, url.port, url.database)
    target = target.set(query=url.difference_update_query(["password"]).query)
    with store.reading() as connection:
        moment = connection.scalar(select(func.pg_export_snapshot()))
        used = list(connection.scalars(select(blob_uses.c.blob).distinct()))
        # Transcripts are compressed already.
        options = ["--format=custom", "--compress=1", "--no-password", f"--snapshot={moment}"]
        dump = subprocess.run(
            [program, *options, f"--file={draft}", f"--dbname={target.render_as_string()}"],
            env=os.environ | secret,
            capture_output=True,
            text=True,
            errors="replace",
        )
    if dump.returncode:
        cause = " ".join(dump.stderr.split())
        raise UnavailableError(f"The backup in {draft.parent} failed: {cause}")
    return used


def _copy_blobs(blobs: Blobs, copies: FolderBlobs, used: list[str]) -> list[str]:
    """Return the blobs that are missing from the store."""
    lost = []
    for blob in copies.missing(used):
        try:
            copies.write(blob, blobs.file(blob))
        except (NotFoundError, FileNotFoundError):
            lost.append(blob)
    copies.sync(used)
    return lost
