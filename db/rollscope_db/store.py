"""Opening the store, and its two kinds of transaction."""

import copy
import sqlite3
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, exc, func, select

from rollscope.errors import UnavailableError
from rollscope_db.blobs import ownership
from rollscope_db.blobs.base import Blobs
from rollscope_db.blobs.local import FolderBlobs
from rollscope_db.engine import BUSY_SECONDS, engine_for, read_only_engine, set_up_file, url_of
from rollscope_db.errors import OutageError
from rollscope_db.host_lease import HostLease
from rollscope_db.schema import bring_up_to_date, is_up_to_date

__all__ = ["Connection", "Store"]
"""The backend passes a `Connection` from a transaction to the queries, and runs no SQL itself."""

_TRANSIENT = (
    exc.OperationalError,
    exc.InterfaceError,
    exc.InternalError,
    exc.TimeoutError,
    sqlite3.OperationalError,
)


class Store:
    """A SQL database, and the blobs that its rows point to."""

    def __init__(
        self, data: Path, database_url: str | None = None, blobs: Blobs | None = None
    ) -> None:
        try:
            data.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UnavailableError(
                f"The data folder {data} cannot be made ({error.strerror}). "
                "Choose another with ROLLSCOPE_DATA."
            ) from None
        self.blobs: Blobs = blobs or FolderBlobs(data / "blobs")
        self._engine = engine_for(url_of(data, database_url))
        self._is_sqlite = self._engine.dialect.name == "sqlite"
        self._lease = HostLease(Path(str(self.url.database))) if self._is_sqlite else None
        # Also run at exit. It follows the engine, which the copies of `with_label` share.
        self._close = weakref.finalize(self._engine, _close, weakref.ref(self._engine), self._lease)
        self._label: str | None = None
        self._before_commit: Callable[[Connection], None] | None = None
        # Only errors during opening point at the setting.
        self._advice = f". Check ROLLSCOPE_{'DATABASE_URL' if database_url else 'DATA'}."
        try:
            self._prepare()
            self._check_blobs()
        except BaseException:
            self.close()
            raise
        self._advice = ""

    @property
    def url(self) -> URL:
        return self._engine.url

    def with_label(
        self, label: str, before_commit: Callable[[Connection], None] | None = None
    ) -> "Store":
        """Shares this one's connections. PostgreSQL lists its writes under the label."""
        other = copy.copy(self)
        other._label, other._before_commit = label, before_commit
        return other

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """One consistent view. Keep it short: a long reader makes SQLite's log grow."""
        with self._guarded(), self._engine.connect() as connection:
            if self._is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def writing(self, *, flush: bool = True) -> Iterator[Connection]:
        """Commits at the end of the block. Parse and compress before entering it.

        Without `flush`, SQLite leaves the wait for the disk to the next commit that has it.
        """
        with self._guarded(), self._engine.begin() as connection:
            if self._is_sqlite:
                # With NORMAL, a power cut can undo the latest commits.
                connection.exec_driver_sql(f"PRAGMA synchronous = {'FULL' if flush else 'NORMAL'}")
                # A plain BEGIN fails at once, without waiting, if another writer got in first.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            elif self._label:
                connection.execute(select(func.set_config("application_name", self._label, True)))
            yield connection
            if self._before_commit:
                self._before_commit(connection)
            self._confirm_lease()

    @contextmanager
    def rehearsing(self) -> Iterator[Connection]:
        """Like `writing`, but everything is rolled back at the end of the block."""
        with self.writing() as connection:
            yield connection
            connection.rollback()

    def checkpoint(self) -> None:
        """After a large write, flush SQLite's log to the database file and give back free pages."""
        if self._is_sqlite:
            with self._guarded(), self._engine.connect() as connection:
                driver: Any = connection.connection.driver_connection
                # Wait only briefly: a checkpoint that waits for a reader blocks all writers.
                driver.execute("PRAGMA busy_timeout = 500")
                with suppress(sqlite3.OperationalError):
                    driver.executescript("PRAGMA incremental_vacuum")
                    driver.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
                driver.execute(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000}")

    def close(self) -> None:
        self._close()
        self._engine.dispose()

    def _confirm_lease(self) -> None:
        if self._lease:
            self._lease.confirm()

    def _prepare(self) -> None:
        if self._is_sqlite and Path(f"{self.url.database}-wal").exists():
            # Closing a connection that can write would fold a newer release's log into its file.
            with self._guarded(), read_only_engine(self.url).connect() as connection:
                is_up_to_date(connection)
        with self.reading() as connection:
            if is_up_to_date(connection):
                return
        if self._is_sqlite:
            with self._guarded(), self._engine.connect() as connection:
                set_up_file(connection.connection.driver_connection)
        with self.writing() as connection:
            bring_up_to_date(connection)

    def _check_blobs(self) -> None:
        with self.reading() as connection:
            is_current_location = ownership.is_current_location(connection, self.blobs)
        if not is_current_location:
            with self.writing() as connection:
                ownership.assign_database_id(connection)
            with self.writing() as connection:
                ownership.claim_location(connection, self.blobs)
        with self.reading() as connection:
            self.blobs.database = ownership.database_id(connection)

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        """Check that this host may still use the database, and put the driver's errors in words."""
        self._confirm_lease()
        try:
            yield
        except (exc.DatabaseError, sqlite3.DatabaseError, *_TRANSIENT) as error:
            if isinstance(error, exc.IntegrityError | exc.DataError):
                raise
            cause = str(getattr(error, "orig", error)).strip().partition("\n")[0].rstrip(".")
            url = self._engine.url
            place = url.database if self._is_sqlite else url.set(query={}).render_as_string()
            kind = OutageError if isinstance(error, _TRANSIENT) else UnavailableError
            raise kind(f"The store at {place} cannot be used: {cause}{self._advice}") from error


def _close(reference: "weakref.ref[Engine]", lease: HostLease | None) -> None:
    if engine := reference():
        engine.dispose()  # First, since SQLite's last connection writes as it closes.
    if lease:
        lease.release()
