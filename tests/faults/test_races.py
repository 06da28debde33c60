"""Imports that meet each other, a deletion, or their own successor."""

import signal

import pytest

from rollscope.errors import ConflictError, UnavailableError
from rollscope.imports import NewImport
from rollscope_backend.jobs.imports import import_next_upload
from rollscope_db import delete, tables
from rollscope_db.dialects import Lock, hold_lock
from rollscope_db.job_fence import fenced
from rollscope_db.queries import jobs, runs
from tests.faults.corpus import EPISODES, PER_STEP, blob, contents
from tests.faults.machines import until


def test_two_imports_of_the_same_files_store_them_once(machine, corpus, clean):
    machine.brake.touch()
    assert machine.rows() == 0
    both = [machine.start("import", corpus, "--run", "run") for _ in range(2)]
    until(lambda: len(machine.local.imports()) == 2)
    assert all(process.is_alive() for process in both)
    machine.brake.unlink()
    assert [process.wait() for process in both] == [0, 0]
    first, second = machine.local.imports()
    assert first.report.new + second.report.new == EPISODES
    assert machine.local.undo_import(first.id).removed == 0
    assert contents(machine.local) == clean


@pytest.mark.parametrize("importer", ["command", "worker"])
def test_run_deleted_during_its_import_stays_gone(machine, corpus, clean, importer):
    machine.add(corpus / "0.jsonl", "other")
    machine.brake.touch()
    if importer == "worker":
        machine.queue(corpus)
        process = machine.start("worker")
    else:
        process = machine.start("import", corpus, "--run", "run")
    machine.wait_for_episodes(3 * PER_STEP)
    machine.local.delete_run("run")
    machine.brake.unlink()
    if importer == "worker":
        until(lambda: not any((machine.data / "uploads").iterdir()))
    else:
        assert process.wait() in (1, 2)
        assert "was deleted" in process.output
    assert [run.name for run in machine.local.runs()] == ["other"]
    assert machine.rows() == PER_STEP
    assert machine.blobs() == set(map(blob, range(PER_STEP)))
    assert machine.add(corpus).report.new == EPISODES
    assert contents(machine.local) == clean


def test_paused_worker_that_wakes_after_a_takeover_does_no_harm(machine, corpus, clean):
    machine.brake.touch()
    job, sleeper = machine.queue(corpus), machine.start("worker")
    machine.wait_at_the_brake()
    with machine.local.store.writing() as connection:
        jobs.lock_job(connection, job)  # So it is not paused while it reports.
        sleeper.signal(signal.SIGSTOP)
    machine.age_jobs()
    assert import_next_upload(machine.local.store, machine.settings)
    done = machine.local.get_import(job)
    assert (done.status, done.report.new) == ("done", EPISODES)

    machine.brake.unlink()
    sleeper.signal(signal.SIGCONT)
    (empty := machine.folder / "empty").mkdir()
    machine.finished(machine.queue(empty))  # Only the sleeper can have taken it.
    assert machine.local.get_import(job) == done
    assert contents(machine.local) == clean


@pytest.mark.parametrize("fate", ["taken over", "undone", "continued"])
def test_importer_that_has_lost_its_job_commits_nothing(machine, fate):
    store = machine.local.store
    with store.writing() as connection:
        job = jobs.create_job(connection, NewImport("run"), uploaded=True)
        jobs.set_status(connection, job.id, "queued")
        stale = fenced(store, jobs.claim_job(connection))
    machine.age_jobs()
    with store.writing() as connection:
        if fate == "undone":
            jobs.set_status(connection, job.id, "undone")
        elif fate == "continued":
            jobs.reopen_job(connection, job.id, NewImport("run"), uploaded=True)
            jobs.set_status(connection, job.id, "queued")
        assert bool(jobs.claim_job(connection)) == (fate != "undone")
    with pytest.raises(ConflictError), stale.writing() as connection:
        runs.ensure_run(connection, "run")
    assert machine.local.runs() == []


def test_locks_of_a_silent_worker_do_not_stall_its_successor(new_machine, fragile_server, corpus):
    machine = new_machine(database_url=fragile_server.new_database())
    machine.add(corpus / "0.jsonl")
    job, store = machine.queue(corpus), machine.local.store
    with store.writing() as connection:
        silent = fenced(store, jobs.claim_job(connection))
    store.blobs.note_pending([blob(EPISODES)])  # A new worker first frees spare blobs.
    machine.age_jobs()
    with pytest.raises(UnavailableError), silent.writing() as connection:
        runs.ensure_run(connection, "run")
        hold_lock(connection, Lock.BLOBS, shared=True)
        jobs.lock_job(connection, job)
        machine.start("worker")
        done = machine.finished(job)
    assert done.report.episodes == EPISODES


def test_deleting_frees_the_blobs_that_a_killed_import_left_spare(machine, corpus):
    machine.add(corpus / "0.jsonl", "other")
    machine.brake.touch()
    importer = machine.start("import", corpus, "--run", "run")
    machine.wait_at_the_brake()
    importer.kill()
    assert machine.rows(tables.blob_uses) == len(machine.blobs())  # The first step is used twice.
    assert machine.local.run("run").episodes == EPISODES - PER_STEP
    machine.local.delete_run("run")
    assert machine.blobs() == set(map(blob, range(PER_STEP)))


def test_blobs_of_a_deletion_that_was_cut_short_go_with_the_next_import(
    machine, corpus, monkeypatch
):
    def die(*_):
        raise SystemExit

    machine.add(corpus / "0.jsonl")
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(delete, "free_blobs", die)
        machine.local.delete_run("run")
    assert (machine.rows(), len(machine.blobs())) == (0, PER_STEP)
    machine.add(corpus / "1.jsonl")
    assert machine.blobs() == set(map(blob, range(PER_STEP, 2 * PER_STEP)))


def test_blobs_of_another_database_in_the_same_data_folder_are_left_alone(new_machine, corpus):
    first = new_machine("first")
    first.add(corpus / "0.jsonl")
    first.local.store.blobs.note_pending(first.blobs())
    second = new_machine("second", data=first.data, database_url=f"sqlite:///{first.folder}/b.db")
    second.add(corpus / "1.jsonl")
    second.local.delete_run("run")
    assert first.blobs() == set(map(blob, range(PER_STEP)))
