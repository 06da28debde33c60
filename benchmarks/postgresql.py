"""A PostgreSQL server of the benchmark's own, on loopback, with its default settings."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psycopg

from benchmarks.program import free_port, stop
from benchmarks.table import BenchError


def find_initdb() -> Path | None:
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)
    found = shutil.which("initdb") or next(iter(debian), None)
    return Path(found).resolve() if found else None


@contextmanager
def postgresql(initdb: Path) -> Iterator[tuple[str, int]]:
    """Yields the URL of an empty database, and the server's process id."""
    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
    with tempfile.TemporaryDirectory(prefix="rollscope-bench-pg-") as folder:
        if user:
            shutil.chown(folder, user)
        port, data = free_port(), f"{folder}/data"
        settings = ["-U", "bench", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]
        subprocess.run(
            [initdb, "-D", data, *settings],
            user=user,
            cwd=folder,
            check=True,
            stdout=subprocess.DEVNULL,
        )
        address = ["-h", "127.0.0.1", "-p", str(port), "-k", folder]
        server = subprocess.Popen(
            [initdb.with_name("postgres"), "-D", data, *address],
            user=user,
            cwd=folder,
            stderr=subprocess.DEVNULL,
        )
        try:
            url = f"postgresql://bench@127.0.0.1:{port}/postgres"
            _wait_for(url)
            yield url, server.pid
        finally:
            stop(server)


def checkpoint(url: str) -> None:
    """Does the writing that the server would otherwise leave for later."""
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("CHECKPOINT")


def _wait_for(url: str) -> None:
    for _ in range(300):
        try:
            return checkpoint(url)
        except psycopg.OperationalError:
            time.sleep(0.1)
    raise BenchError("PostgreSQL did not start within 30 s.")
