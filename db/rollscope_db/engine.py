"""Connecting to SQLite or PostgreSQL."""

import re
import sqlite3
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Engine, NullPool, create_engine, event, exc, make_url

from rollscope.errors import UnavailableError

BUSY_SECONDS = 120
OLDEST_SQLITE = (3, 24)
"""The first with ON CONFLICT DO NOTHING. RETURNING came in 3.35, so no statement may use it."""
# Without them, a connection to a machine that has vanished hangs for hours.
_KEEPALIVES = {"keepalives_idle": 30, "keepalives_interval": 10, "keepalives_count": 3}


def url_of(data: Path, database_url: str | None) -> URL:
    if database_url is None:
        return URL.create("sqlite", database=str(data / "rollscope.db"))
    # The rest of such a password would pass for the host, and be printed as that.
    if re.search(r"://[^:/]*:[^@]*@[^/?]*@", database_url):
        raise UnavailableError("In ROLLSCOPE_DATABASE_URL, write a password's @ as %40.")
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


def engine_for(url: URL) -> Engine:
    if url.drivername != "sqlite":
        arguments = {"connect_timeout": 10, "client_encoding": "utf8", **_KEEPALIVES}
        return create_engine(url, pool_pre_ping=True, max_overflow=20, connect_args=arguments)
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        found, oldest = (
            ".".join(map(str, v)) for v in (sqlite3.sqlite_version_info, OLDEST_SQLITE)
        )
        raise UnavailableError(
            f"This Python uses SQLite {found}, and Rollscope needs {oldest} or later. Use a Python "
            "from conda-forge or uv, which brings its own, or PostgreSQL (ROLLSCOPE_DATABASE_URL)."
        )
    engine = create_engine(url, max_overflow=-1, connect_args={"timeout": BUSY_SECONDS})

    @event.listens_for(engine, "connect")
    def configure(driver: sqlite3.Connection, _record: object) -> None:
        driver.isolation_level = None  # Transactions are begun by `reading` and `writing`.
        driver.execute("PRAGMA cache_size = -16000")
        driver.execute("PRAGMA journal_size_limit = 64000000")

    return engine


def read_only_engine(url: URL) -> Engine:
    target = f"{Path(str(url.database)).absolute().as_uri()}?mode=ro"
    return create_engine(
        "sqlite://",
        creator=lambda: sqlite3.connect(target, timeout=BUSY_SECONDS, uri=True),
        poolclass=NullPool,
    )


def set_up_file(driver: Any) -> None:
    """Settings that stay with the file. Changing the journal ignores the busy timeout."""
    deadline = time.monotonic() + BUSY_SECONDS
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
