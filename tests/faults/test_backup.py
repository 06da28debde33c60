"""The commands come from docs/store.md."""

import os
import re
import sqlite3
import subprocess
import sys
import uuid
from pathlib import Path

import psycopg
import pytest

from rollscope.errors import ConflictError
from rollscope.notes import NewNote
from rollscope_db.backup import back_up
from tests.faults.corpus import EPISODES, PER_STEP, blob, contents
from tests.support.programs import postgresql_programs

MANUAL = (Path(__file__).parents[2] / "docs" / "store.md").read_text()
BACK_UP, RESTORE_SQLITE, RESTORE_POSTGRESQL = re.findall(
    r"```sh\n(.*?)```", MANUAL.partition("## Backup and restore")[2], re.DOTALL
)[:3]


@pytest.fixture(autouse=True)
def programs_on_the_path(monkeypatch, database_url):
    folders = [Path(sys.executable).parent, *([postgresql_programs()] if database_url else [])]
    monkeypatch.setenv("PATH", os.pathsep.join([*map(str, folders), os.environ["PATH"]]))


def run(script, machine, backup):
    environment = machine.environment | {"BACKUP": str(backup)}
    done = subprocess.run(["sh", "-ec", script], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.fixture
def restore(new_machine, database_url):
    def restore(backup):
        url = database_url and f"{database_url}_{uuid.uuid4().hex[:8]}"
        if url:
            with psycopg.connect(database_url, autocommit=True) as connection:
                connection.execute(f"CREATE DATABASE {url.rpartition('/')[2]}")
        machine = new_machine("restored", database_url=url)
        run(RESTORE_POSTGRESQL if url else RESTORE_SQLITE, machine, backup)
        return machine

    return restore


def test_backup_taken_during_an_import_is_restored_and_completed(
    new_machine, database_url, request, restore, corpus, clean, tmp_path
):
    blob_url = database_url and request.getfixturevalue("s3_url")
    machine = new_machine(database_url=database_url, blob_url=blob_url)
    machine.add(corpus / "0.jsonl", "noted")
    machine.serve()
    note = machine.api.add_note(f"{machine.api.run('noted').id}-1", NewNote("Kept"))
    machine.brake.touch()
    machine.start("import", corpus, "--run", "run")
    machine.wait_for_episodes(2 * PER_STEP)
    run(BACK_UP, machine, tmp_path / "backup")

    restored = restore(tmp_path / "backup")
    assert contents(restored.local, "noted") == contents(machine.api, "noted")
    assert restored.local.episode(note.episode).notes == [note]
    held = len(contents(restored.local)["pictures"])
    assert PER_STEP <= held < EPISODES
    assert restored.add(corpus).report.existing == held
    assert contents(restored.local) == clean


def test_run_deleted_during_a_backup_leaves_no_row_without_its_picture(
    machine, restore, corpus, tmp_path, monkeypatch
):
    machine.add(corpus / "0.jsonl")
    machine.add(corpus / "1.jsonl", "doomed")
    store, file = machine.local.store, machine.local.store.blobs.file

    def delete_first(name):
        monkeypatch.setattr(store.blobs, "file", file)
        machine.local.delete_run("doomed")
        return file(name)

    monkeypatch.setattr(store.blobs, "file", delete_first)
    assert back_up(store, tmp_path / "backup").lost == []
    restored = restore(tmp_path / "backup")
    assert [one.name for one in restored.local.runs()] == ["run"]
    assert contents(restored.local) == contents(machine.local)
    if not machine.settings.database_url:
        database = sqlite3.connect(restored.data / "rollscope.db")
        assert database.execute("PRAGMA journal_mode").fetchone() == ("wal",)
        database.close()


def test_later_backup_adds_to_its_own_folder_only_and_names_a_lost_blob(machine, corpus, tmp_path):
    machine.add(corpus / "0.jsonl")
    store = machine.local.store
    with pytest.raises(ConflictError, match="other than a backup"):
        back_up(store, machine.data)
    assert back_up(store, tmp_path / "backup").blobs == PER_STEP
    machine.add(corpus / "1.jsonl")
    store.blobs.delete([blob(0), blob(PER_STEP)])  # The first backup still has the former.
    again = machine.start("backup", tmp_path / "backup")
    assert again.wait() == 1
    assert f"missing 1 blob, such as {blob(PER_STEP)}" in again.output
