"""`kill -9` at seeded moments, each after more episodes have been seen to arrive."""

import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import rollscope
from rollscope import NewImport, uploading
from rollscope.notes import NewNote
from tests.faults.corpus import EPISODES, PER_STEP, blob, contents, picture, rollout
from tests.faults.machines import until

BLOBS = set(map(blob, range(EPISODES)))


@pytest.fixture
def chance():
    return random.Random(1)


def kill_midway(machine, process, chance):
    before = machine.rows()
    machine.wait_for_episodes(min(before + chance.randint(1, 8), EPISODES - PER_STEP))
    time.sleep(chance.uniform(0, 0.03))
    assert process.kill() == -signal.SIGKILL
    assert before <= machine.rows() < EPISODES


def test_killed_importer_is_completed_by_a_rerun(machine, corpus, clean, chance):
    machine.brake.touch()
    assert machine.rows() == 0
    for _ in range(3):
        kill_midway(machine, machine.start("import", corpus, "--run", "run"), chance)
    assert machine.rows()
    machine.age_jobs()
    assert {job.status for job in machine.local.imports()} == {"interrupted"}
    assert machine.add(corpus).report.episodes == EPISODES
    assert contents(machine.local) == clean
    assert machine.blobs() == BLOBS


def test_killed_workers_job_is_finished_by_the_next(machine, corpus, clean, chance):
    machine.brake.touch()
    job = machine.queue(corpus)
    for _ in range(2):
        kill_midway(machine, machine.start("worker"), chance)
        machine.age_jobs()
    machine.brake.unlink()
    worker = machine.start("worker")
    done = machine.finished(job)
    assert (done.status, done.report.new, done.report.problems) == ("done", EPISODES, [])
    worker.kill()
    assert contents(machine.local) == clean
    assert machine.blobs() == BLOBS


def test_killed_server_keeps_all_that_it_acknowledged(
    machine, corpus, clean, chance, monkeypatch, tmp_path
):
    monkeypatch.setattr(uploading, "_PIECE", 20_000)
    monkeypatch.setattr(uploading, "_RETRY_SECONDS", [0.05] * 2000)
    machine.add(corpus / "0.jsonl", "noted")
    episode = f"{machine.local.run('noted').id}-0"
    server, api, notes, pieces = machine.serve(), machine.api, [], []
    logger = rollscope.Logger("logged", f"127.0.0.1:{machine.port}", spool=tmp_path / "spool")

    def progress(doing, *_):
        pieces.extend([doing] if doing == "Uploading" else [])

    with ThreadPoolExecutor(1) as pool:
        upload = pool.submit(api.import_paths, [corpus], NewImport("run"), progress)
        for number in range(2):
            logger.add(rollout(2 * number))
            until(logger.flush)
            notes.append(api.add_note(episode, NewNote(f"Note {number}")).id)
            logger.add(rollout(2 * number + 1))
            logger.flush(timeout=0)
            wanted = min(len(pieces) + chance.randint(1, 5), 36)
            until(lambda wanted=wanted: len(pieces) >= wanted)
            assert server.kill() == -signal.SIGKILL
            assert not upload.done()
            assert machine.local.run("logged").episodes > 2 * number
            server = machine.serve()
        machine.start("worker")
        assert upload.result().status == "done"
    until(logger.flush)
    logger.close()
    assert contents(api) == clean
    assert sorted(note.id for note in api.episode(episode).notes) == sorted(notes)
    logged = contents(api, "logged")
    assert [one["messages"] for one in logged["episodes"]] == [
        one["messages"] for one in clean["episodes"][:4]
    ]
    assert set(logged["pictures"].values()) == set(map(picture, range(4)))


def test_sqlite_syncs_every_commit_unless_told_not_to(new_machine):
    store, normal, full = new_machine().local.store, 1, 2
    for options, level in ({}, full), ({"flush": False}, normal), ({}, full):
        with store.writing(**options) as connection:
            assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == level
