"""Databases that have their tables already. Copying one is far quicker than migrating."""

import tempfile
from contextlib import closing
from functools import cache
from pathlib import Path

import psycopg

from rollscope_db.store import Store
from rollscope_db.tables import blob_home


@cache
def sqlite_file():
    with tempfile.TemporaryDirectory() as folder:
        _migrate(folder, None)
        return Path(folder, "rollscope.db").read_bytes()


@cache
def postgresql_template(server):
    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        connection.execute("CREATE DATABASE migrated")
    with tempfile.TemporaryDirectory() as folder:
        _migrate(folder, f"{server}/migrated")
    return "migrated"


def _migrate(folder, database_url):
    with closing(Store(Path(folder), database_url)) as store, store.writing() as connection:
        # Each copy then gives itself an id of its own.
        connection.execute(blob_home.delete())
