import shutil

import psycopg
from sqlalchemy import text

from rollscope_db.schema import VERSION_TABLE


def state(machine):
    """Every file but those of open connections, and each row with the transaction that wrote it."""
    paths = (
        path
        for path in machine.data.rglob("*")
        if not (path.name.endswith("-shm") or path.parent.name.endswith("-hosts"))
    )
    found = {path: path.is_file() and path.read_bytes() for path in paths}
    if url := machine.settings.database_url:
        with psycopg.connect(url) as connection:
            names = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
            for (name,) in connection.execute(names).fetchall():
                rows = connection.execute(f"SELECT xmin::text, t::text FROM {name} t")
                found[name] = sorted(rows)
    return found


def test_store_of_a_newer_release_is_left_as_it_was_by_every_command(
    machine, new_machine, database_url, corpus, tmp_path
):
    machine.add(corpus / "0.jsonl")
    with machine.local.store.writing() as connection:
        connection.execute(text(f"UPDATE {VERSION_TABLE} SET version_num = '9999'"))
    newer = new_machine("newer", database_url=database_url)
    shutil.copytree(machine.data, newer.data)  # With its log, as a kill would leave it.
    before = state(newer)
    assert database_url or before[newer.data / "rollscope.db-wal"]
    for command in (
        ["import", corpus],
        ["delete", "--run", "run", "--yes"],
        ["worker"],
        ["backup", tmp_path / "backup"],
    ):
        process = newer.start(*command)
        assert process.wait() == 2
        assert "newer Rollscope" in process.output
    assert state(newer) == before
