import random
import shutil

import pytest

from rollscope import NewImport, uploading
from rollscope.errors import UnavailableError
from rollscope_backend.jobs.imports import import_next_upload
from tests.faults.corpus import EPISODES, PER_STEP, blob, contents
from tests.faults.disks import small_disk
from tests.faults.machines import until
from tests.support.readers import write_jsonl
from tests.support.site import rollout


@pytest.fixture
def disk():
    with small_disk(16) as disk:
        yield disk


def fails_in_words(machine, corpus, *causes, **limits):
    process = machine.start("import", corpus, "--run", "run", **limits)
    assert process.wait() == 2, process.output
    assert any(cause in process.output for cause in causes), process.output
    return process.output


def recovers(machine, corpus, clean):
    assert machine.rows() < EPISODES
    machine.age_jobs()
    assert machine.add(corpus).report.existing >= PER_STEP
    assert contents(machine.local) == clean
    assert machine.blobs() == set(map(blob, range(EPISODES)))


def test_data_folder_that_fills_during_an_import(disk, new_machine, database_url, corpus, clean):
    machine = new_machine(data=disk.folder / "data", database_url=database_url)
    machine.add(corpus / "0.jsonl")
    for room in 0, 120_000:
        disk.fill(leaving=room)
        assert str(machine.data) in fails_in_words(machine, corpus, "No space left", "disk is full")
        assert machine.local.run("run").episodes >= PER_STEP
    disk.free()
    recovers(machine, corpus, clean)


def test_an_import_that_cannot_even_save_its_failure_does_not_exit_with_0(tmp_path, new_machine):
    rng = random.Random(0)
    rows = [rollout(rng.randbytes(1500).hex(), 1) for _ in range(8000)]
    with small_disk(13) as disk:
        machine = new_machine(data=disk.folder / "data")
        process = machine.start("import", write_jsonl(tmp_path / "a.jsonl", rows), "--run", "run")
        assert process.wait() == 2, process.output
        assert "stopped early" in process.output and str(disk.folder) in process.output


def test_writes_that_the_system_refuses_part_way(machine, corpus, clean):
    """Needs no root. On SQLite the log passes the limit, and otherwise a picture does."""
    machine.add(corpus / "0.jsonl")
    limit = 3000 if machine.settings.database_url else 500_000
    fails_in_words(machine, corpus, "File too large", "I/O error", "is full", file_limit=limit)
    recovers(machine, corpus, clean)


def test_disk_of_postgresql_that_fills(new_machine, fragile_server, corpus, clean):
    machine = new_machine(database_url=fragile_server.new_database())
    machine.add(corpus / "0.jsonl")
    fragile_server.disk.fill(leaving=100_000)
    try:
        fails_in_words(machine, corpus, "cannot be used")
    finally:
        fragile_server.disk.free()
        fragile_server.stop()  # It halts by itself if it is the log that has no room.
        fragile_server.start()
    recovers(machine, corpus, clean)


def test_upload_goes_on_once_there_is_room(
    disk, new_machine, database_url, corpus, clean, monkeypatch
):
    machine = new_machine(data=disk.folder / "data", database_url=database_url)
    machine.serve()
    disk.fill(leaving=200_000)
    refusals = []

    def patiently(call):
        try:
            return call()
        except UnavailableError as error:
            refusals.append(str(error))
            disk.free()
            machine.start("worker")
            return call()

    monkeypatch.setattr(uploading, "_with_retries", patiently)
    assert machine.api.import_paths([corpus], NewImport("run")).status == "done"
    (refusal,) = refusals
    assert "No space left" in refusal or "disk is full" in refusal
    assert str(machine.data) in refusal
    assert contents(machine.api) == clean


@pytest.mark.parametrize("packed", [False, True], ids=["files", "archive"])
def test_finished_upload_waits_until_its_worker_has_room(
    disk, new_machine, database_url, corpus, clean, tmp_path, packed
):
    url = database_url or f"sqlite:///{tmp_path}/rollscope.db"
    machine = new_machine(data=disk.folder / "data", database_url=url)
    if packed:
        shutil.make_archive(tmp_path / "packed" / "rollouts", "zip", corpus)
    job = machine.queue(tmp_path / "packed" if packed else corpus)
    disk.fill(leaving=100_000)
    worker = machine.start("worker")
    error = until(lambda: machine.local.get_import(job).report.error)
    assert "No space left" in error
    assert str(machine.data / ("unpacked" if packed else "blobs")) in error
    disk.free()
    done = machine.finished(job)
    assert (done.status, done.report.new, done.report.error) == ("done", EPISODES, None)
    assert worker.is_alive()
    assert contents(machine.local) == clean


def test_upload_that_waits_for_room_can_be_given_up(disk, new_machine, corpus, tmp_path):
    machine = new_machine(data=disk.folder / "data", database_url=f"sqlite:///{tmp_path}/a.db")
    job = machine.queue(corpus)
    disk.fill(leaving=50_000)
    with pytest.raises(UnavailableError, match="back in the queue"):
        import_next_upload(machine.local.store, machine.settings)
    disk.fill(leaving=0)
    machine.local.undo_import(job)
    assert (machine.rows(), machine.blobs()) == (0, set())
    assert not any((machine.data / "uploads").iterdir())


def test_run_can_be_deleted_to_make_room(disk, new_machine, database_url, corpus, tmp_path):
    url = database_url or f"sqlite:///{tmp_path}/rollscope.db"
    machine = new_machine(data=disk.folder / "data", database_url=url)
    machine.add(corpus / "0.jsonl")
    disk.fill(leaving=0)
    machine.local.delete_run("run")
    assert machine.blobs() == set()
