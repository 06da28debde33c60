"""Opening the store, and its two kinds of transaction."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, make_url

from rollscope.errors import UnavailableError
from rollscope_db import blob_home
from rollscope_db.blobs import Blobs, FolderBlobs
from rollscope_db.schema import bring_up_to_date, is_up_to_date

_BUSY_SECONDS = 120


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
        self._engine = _engine(_url(data, database_url))
        self._is_sqlite = self._engine.dialect.name == "sqlite"
        try:
            self._prepare()
            self._check_blobs()
        except BaseException:
            self.close()
            raise

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """One consistent view. Keep it short: a long reader makes SQLite's log grow."""
        with self._explained(), self._engine.connect() as connection:
            if self._is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """Commits at the end of the block. Parse and compress before entering it."""
        with self._explained(), self._engine.begin() as connection:
            if self._is_sqlite:
                # A plain BEGIN fails at once, without waiting, if another writer got in first.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def settle(self) -> None:
        """After a large write, flush SQLite's log to the database file and give back free pages."""
        if self._is_sqlite:
            with self._explained(), self._engine.connect() as connection:
                driver: Any = connection.connection.driver_connection
                # Housekeeping gives way: a checkpoint that waits for a reader blocks all writers.
                driver.execute("PRAGMA busy_timeout = 500")
                with suppress(sqlite3.OperationalError):
                    driver.executescript("PRAGMA incremental_vacuum")
                    driver.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
                driver.execute(f"PRAGMA busy_timeout = {_BUSY_SECONDS * 1000}")

    def close(self) -> None:
        self._engine.dispose()

    def _prepare(self) -> None:
        with self.reading() as connection:
            if is_up_to_date(connection):
                return
        if self._is_sqlite:
            with self._explained(), self._engine.connect() as connection:
                _set_up_file(connection.connection.driver_connection)
        with self.writing() as connection:
            bring_up_to_date(connection)

    def _check_blobs(self) -> None:
        with self.reading() as connection:
            if blob_home.is_home(connection, self.blobs):
                return
        with self.writing() as connection:
            blob_home.name_database(connection)
        with self.writing() as connection:
            blob_home.move_in(connection, self.blobs)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (exc.DatabaseError, exc.InterfaceError, sqlite3.DatabaseError) as error:
            if isinstance(error, exc.IntegrityError | exc.DataError):
                raise
            cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
            url = self._engine.url
            place = url.database if self._is_sqlite else url.set(query={}).render_as_string()
            raise UnavailableError(f"The store at {place} cannot be used: {cause}") from error


def _url(data: Path, database_url: str | None) -> URL:
    if database_url is None:
        return URL.create("sqlite", database=str(data / "rollscope.db"))
    with suppress(exc.ArgumentError, ValueError):
        url = make_url(database_url)
        if url.get_backend_name() in ("postgres", "postgresql"):
            return url.set(drivername="postgresql+psycopg")
        if url.drivername == "sqlite" and url.database not in (None, "", ":memory:"):
            return url
    raise UnavailableError(
        "ROLLSCOPE_DATABASE_URL should look like postgresql://user:password@host/database "
        "or sqlite:///path/to/file.db."
    )


def _engine(url: URL) -> Engine:
    if url.drivername != "sqlite":
        arguments = {"connect_timeout": 10, "client_encoding": "utf8"}
        return create_engine(url, pool_pre_ping=True, max_overflow=20, connect_args=arguments)
    engine = create_engine(url, max_overflow=-1, connect_args={"timeout": _BUSY_SECONDS})

    @event.listens_for(engine, "connect")
    def configure(driver: sqlite3.Connection, _record: object) -> None:
        driver.isolation_level = None  # Transactions are begun by `reading` and `writing`.
        driver.execute("PRAGMA synchronous = NORMAL")
        driver.execute("PRAGMA cache_size = -16000")
        driver.execute("PRAGMA journal_size_limit = 64000000")

    return engine


def _set_up_file(driver: Any) -> None:
    """Settings that stay with the file. Changing the journal ignores the busy timeout."""
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            driver.execute("PRAGMA page_size = 8192")
            driver.execute("PRAGMA auto_vacuum = INCREMENTAL")
            driver.execute("PRAGMA journal_mode = WAL").fetchall()
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.05)
        else:
            return
