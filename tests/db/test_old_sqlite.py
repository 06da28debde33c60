"""SQLite as enterprise Linux ships it: 3.26 has no RETURNING, and takes 999 parameters."""

import re
import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import Engine, event

from rollscope.errors import UnavailableError
from rollscope_db.store import Store
from tests.support.paths import ROOT
from tests.support.site import Site, numbered


def test_no_statement_uses_returning():
    sources = [*ROOT.glob("db/**/*.py"), *ROOT.glob("backend/**/*.py")]
    uses = re.compile(r"\.(returning|return_defaults)\(|\b(INSERT|UPDATE|DELETE)\b.*\bRETURNING\b")
    assert [path.name for path in sources if uses.search(path.read_text("utf-8"))] == []


def test_import_and_undo_stay_within_999_parameters(tmp_path, monkeypatch):
    def limit(driver, _record):
        driver.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, 999)

    monkeypatch.setattr(
        sqlite3, "sqlite_version_info", min(sqlite3.sqlite_version_info, (3, 31, 0))
    )
    event.listen(Engine, "connect", limit)
    try:
        site = Site(tmp_path, None)
        with closing(site.client):
            site.add(numbered(10))
            grown = site.add(numbered(1200))
            assert (grown.report.new, grown.report.existing) == (1190, 10)
            site.undo(grown.id)
            assert site.get("runs/run")["episodes"] == 10
    finally:
        event.remove(Engine, "connect", limit)


def test_sqlite_that_is_too_old_is_refused_before_a_file_is_made(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 7, 17))
    with pytest.raises(UnavailableError, match=r"uses SQLite 3\.7\.17, and Rollscope needs 3\.24 "):
        Store(tmp_path)
    assert list(tmp_path.iterdir()) == []
