"""PostgreSQL, S3 or the network goes away, and comes back."""

import socket

import httpx
import pytest

from rollscope.errors import UnavailableError
from rollscope.notes import NewNote
from rollscope_backend.jobs.imports import import_next_upload
from rollscope_db.blobs.s3_client import Bucket
from tests.faults.corpus import EPISODES, PER_STEP, contents
from tests.faults.machines import until


def test_restart_of_postgresql_under_an_importer(new_machine, fragile_server, corpus, clean):
    machine = new_machine(database_url=fragile_server.new_database())
    machine.brake.touch()
    assert machine.rows() == 0
    importer = machine.start("import", corpus, "--run", "run")
    machine.wait_for_episodes(2 * PER_STEP)
    fragile_server.stop("fast")
    try:
        machine.brake.unlink()
        assert importer.wait() == 2
    finally:
        fragile_server.start()
    assert "cannot be used" in importer.output
    assert "Traceback" not in importer.output
    assert 2 * PER_STEP <= machine.add(corpus).report.existing < EPISODES
    assert contents(machine.local) == clean


def test_crash_of_postgresql_under_a_server_and_a_worker(
    new_machine, fragile_server, corpus, clean
):
    machine = new_machine(database_url=fragile_server.new_database())
    machine.add(corpus / "0.jsonl", "noted")
    machine.brake.touch()
    job, worker, api = machine.queue(corpus), machine.start("worker"), machine.api
    machine.serve()
    note = api.add_note(f"{api.run('noted').id}-0", NewNote("Kept"))
    machine.wait_at_the_brake()
    fragile_server.stop()
    try:
        machine.brake.unlink()
        with pytest.raises(UnavailableError, match=r"The store at postgresql.* cannot be used"):
            api.runs()
    finally:
        fragile_server.start()
    assert api.episode(note.episode).notes == [note]
    done = machine.finished(job)
    assert (done.status, done.report.new) == ("done", EPISODES)
    assert "back in the queue" in worker.output
    assert contents(api) == clean


def test_upload_outlasts_any_number_of_s3_outages(
    new_machine, database_url, s3_url, corpus, clean, monkeypatch
):
    machine = new_machine(database_url=database_url, blob_url=s3_url)
    job, store = machine.queue(corpus), machine.local.store
    bucket = store.blobs.bucket
    with socket.socket() as closed, monkeypatch.context() as patch:
        closed.bind(("127.0.0.1", 0))
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        store.blobs.bucket = Bucket(s3_url, use_role=False, retries=0)
        for _ in range(7):
            with pytest.raises(UnavailableError, match="back in the queue"):
                import_next_upload(store, machine.settings)
    waiting = machine.local.get_import(job)
    assert waiting.status == "queued" and "blob store" in waiting.report.error
    store.blobs.bucket = bucket
    assert import_next_upload(store, machine.settings)
    assert machine.local.get_import(job).status == "done"
    assert contents(machine.local) == clean


def test_upload_that_is_cut_off_resumes_from_what_arrived(machine, corpus, clean):
    machine.serve()
    content = b"".join((corpus / f"{step}.jsonl").read_bytes() for step in range(12))
    with httpx.Client(base_url=f"http://127.0.0.1:{machine.port}/api/v1", trust_env=False) as http:
        job = http.post("imports", json={"run": "run"}).json()["id"]
        files, name = f"imports/{job}/files", {"path": "all.jsonl"}

        def received():
            return http.get(files, params=name).json()["received"]

        with socket.create_connection(("127.0.0.1", machine.port)) as connection:
            head = f"PUT /api/v1/{files}?path=all.jsonl HTTP/1.1\r\nHost: localhost\r\n"
            connection.sendall(f"{head}Content-Length: {len(content)}\r\n\r\n".encode())
            connection.sendall(content[:300_000])
            until(received)
        assert not import_next_upload(machine.local.store, machine.settings)
        offset = received()
        assert 0 < offset <= 300_000
        rest = http.put(files, params=name | {"offset": offset}, content=content[offset:])
        assert rest.json() == {"received": len(content)}
        http.post(f"imports/{job}/start").raise_for_status()
    assert import_next_upload(machine.local.store, machine.settings)
    assert contents(machine.api) == clean
