import time

from rollscope_backend.jobs import maintenance, worker
from rollscope_db.queries import jobs
from tests.support.site import numbered


def create(site, **fields):
    return site.call("POST", "imports", 201, json={"run": "run", **fields})["id"]


def put(site, job, content, status=200, **params):
    params = {"path": "a.jsonl"} | params
    return site.call("PUT", f"imports/{job}/files", status, params=params, content=content)


def queued(site, rows):
    job = create(site)
    put(site, job, site.write(rows).read_bytes())
    assert site.call("POST", f"imports/{job}/start")["status"] == "queued"
    return job


def test_upload_resumes_after_a_restart_and_a_repeated_piece_does_no_harm(site, open_site):
    content, job = site.write(numbered(3)).read_bytes(), create(site)
    assert put(site, job, content[:50]) == {"received": 50}
    site = open_site()
    assert site.get(f"imports/{job}/files", path="a.jsonl") == {"received": 50}
    assert "only 50 bytes" in put(site, job, content[60:], 409, offset=60)["detail"]
    for _ in range(2):
        assert put(site, job, content[50:], offset=50) == {"received": len(content)}
    assert not site.work()
    for _ in range(2):
        site.call("POST", f"imports/{job}/start")
    put(site, job, b"late", 409)
    site.undo(job, 409)
    assert site.work()
    done = site.get(f"imports/{job}")
    assert (done["status"], done["report"]["new"]) == ("done", 3)
    assert site.values("reward") == [0, 1, 2]
    assert site.files_in("uploads") == []


def test_limit_covers_all_files_of_an_upload_with_or_without_a_stated_length(open_site):
    site = open_site(max_upload_mb=0.001)
    job = create(site)
    for _ in range(2):
        put(site, job, b"x" * 600)
    for body in b"x" * 401, iter([b"x" * 401]):
        assert "ROLLSCOPE_MAX_UPLOAD_MB" in put(site, job, body, 413, path="b")["detail"]
    put(site, job, b"x" * 400, path="b")


def test_refused_piece_leaves_what_had_arrived(open_site):
    site = open_site(max_upload_mb=0.001)
    job = create(site)
    put(site, job, b"x" * 600)
    put(site, job, b"x" * 2000, 413, offset=100)
    assert site.get(f"imports/{job}/files", path="a.jsonl") == {"received": 600}


def test_file_names_never_reach_the_disk(site):
    job = create(site)
    for path in "../x", "a/../../x", "..\\x", "", "/", "x" * 5000:
        put(site, job, b"x", 400, path=path)
    for path in str(site.folder / "x"), "nul\0", "n" * 1000:
        put(site, job, b"x", path=path)
    assert {path.parent.name for path in site.files_in("uploads")} == {job}
    assert not (site.folder / "x").exists()
    put(site, "%2E%2E", b"x", 404)
    site.undo("%2E%2E", 404)


def test_senseless_import_is_refused_before_any_upload(site):
    for options in {"format": "csv"}, {"group_size": 0}, {"split": "test"}:
        site.call("POST", "imports", 400, json={"run": "run", "options": options})
    site.call("POST", "imports", 400, json={"run": " "})
    assert site.get("imports") == []


def test_cancelled_and_abandoned_uploads_are_cleared(site, monkeypatch):
    cancelled, abandoned = create(site), create(site)
    for job in cancelled, abandoned:
        put(site, job, b"x")
    site.undo(cancelled)
    maintenance.sweep(site.store, site.settings)
    assert {path.parent.name for path in site.files_in("uploads")} == {abandoned}
    monkeypatch.setattr(maintenance, "_ABANDONED_SECONDS", 0)
    maintenance.sweep(site.store, site.settings)
    assert site.files_in("uploads") == []
    assert site.get(f"imports/{abandoned}")["status"] == "interrupted"


def test_job_of_a_dead_worker_is_taken_over_but_not_for_ever(site, monkeypatch):
    def take_and_die():
        with site.store.writing() as connection:
            assert jobs.claim_job(connection)

    job = queued(site, numbered(2))
    take_and_die()
    assert not site.work()
    monkeypatch.setattr(jobs, "STALE_SECONDS", 0)
    assert site.work()
    assert site.get(f"imports/{job}")["report"]["new"] == 2

    job = queued(site, numbered(3))
    for _ in range(5):
        take_and_die()
    site.work()
    assert "keeps dying" in site.get(f"imports/{job}")["report"]["error"]


def test_worker_process_takes_jobs_from_the_queue(site):
    job, deadline = queued(site, numbered(2)), time.monotonic() + 60
    with worker.worker_process(site.settings):
        while site.get(f"imports/{job}")["status"] != "done" and time.monotonic() < deadline:
            time.sleep(0.1)
    assert site.values("reward") == [0, 1]
