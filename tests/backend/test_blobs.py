"""Machines with data folders of their own, which share a database and a place for blobs."""

import hashlib
import os
import pickle
import shutil
import socket
from contextlib import ExitStack

import pytest
from sqlalchemy import text

from rollscope.errors import NotFoundError, UnavailableError
from rollscope_backend.ingest.uploads.staging import uploads_of
from rollscope_backend.jobs import maintenance
from rollscope_backend.services import uploads as receiving
from rollscope_db.blobs import s3_client
from rollscope_db.blobs.base import blob_key
from tests.support.compose import SECRETS
from tests.support.readers import png, png_base64
from tests.support.site import Site, numbered, rollout


@pytest.fixture(params=["folder", "s3"])
def blob_url(request, tmp_path):
    if request.param == "folder":
        return (tmp_path / "shared blobs").as_uri()
    return request.getfixturevalue("s3_url")


@pytest.fixture
def machine(tmp_path):
    with ExitStack() as stack:

        def machine(name, blob_url, database="shared", **settings):
            url = f"sqlite:///{tmp_path}/{database}.db"
            site = Site(tmp_path / name, url, blob_url=blob_url, **settings)
            stack.callback(site.client.close)
            return site

        yield machine


def sha(content):
    return hashlib.sha256(content).hexdigest()


def pictures(*shades):
    return [rollout(reward=shade, screenshots=[png_base64(shade)]) for shade in shades]


def create(site):
    return site.call("POST", "imports", 201, json={"run": "run"})["id"]


def put(site, job, content, offset=0, status=200, path="a.jsonl"):
    params = {"path": path, "offset": offset}
    return site.call("PUT", f"imports/{job}/files", status, params=params, content=content)


def finish(site, job):
    site.call("POST", f"imports/{job}/start")
    assert site.work()
    return site.get(f"imports/{job}")["report"]


def test_pictures_reach_another_machine_and_go_with_their_last_run(machine, blob_url):
    a, b = machine("a", blob_url), machine("b", blob_url)
    a.add(pictures(*range(40)))
    a.add(pictures(1), run="other")
    names = [sha(png(shade)) for shade in range(40)]
    assert b.http.get(f"episodes/{b.values('id')[7]}/images/{names[7]}").content == png(7)
    a.call("DELETE", "runs/run", 204)
    assert set(names) - set(b.store.blobs.missing(names)) == {names[1]}
    b.add(pictures(7))  # Its cached copy must not pass for a stored one.
    assert a.store.blobs.get(names[7]) == png(7)


def test_pieces_sent_to_two_servers_are_imported_by_a_third_machine(machine, blob_url):
    a, b, c = (machine(name, blob_url) for name in "abc")
    content, job = a.write(numbered(3)).read_bytes(), create(a)
    put(a, job, content[:40] + b"x" * 900)
    put(a, job, b"y" * 900, 940)
    assert put(b, job, content[40:50], 40) == {"received": 50}
    assert a.get(f"imports/{job}/files", path="a.jsonl") == {"received": 50}
    assert "only 50 bytes" in put(a, job, content[60:], 60, 409)["detail"]
    for server in a, b:
        put(server, job, content[50:], 50)
    put(b, job, b"", path="../empty", status=400)
    put(b, job, b"", path="deep/\0é/empty.txt")
    report = finish(c, job)
    assert (report["new"], report["problem_count"], report["skipped_count"]) == (3, 0, 1)
    assert a.values("reward") == [0, 1, 2]
    assert uploads_of(a.store, a.settings).fetch(job, a.folder) == {}
    assert c.files_in("unpacked") == []


def test_cancelled_and_abandoned_uploads_are_cleared(machine, blob_url, monkeypatch):
    site = machine("a", blob_url)
    uploads, jobs = uploads_of(site.store, site.settings), [create(site), create(site)]
    for job in jobs:
        put(site, job, b"x")
    site.undo(jobs[0])
    maintenance.sweep(site.store, site.settings)
    assert [len(uploads.fetch(job, site.folder)) for job in jobs] == [0, 1]
    monkeypatch.setattr(maintenance, "_ABANDONED_SECONDS", 0)
    maintenance.sweep(site.store, site.settings)
    assert uploads.fetch(jobs[1], site.folder) == {}


def test_cut_off_request_that_ends_after_its_retry_loses_nothing(machine, s3_url):
    site = machine("a", s3_url)
    content, job = site.write(numbered(3)).read_bytes(), create(site)
    hanging = receiving.Receiver(site.store, site.settings, job, "a.jsonl", 0, 50)
    hanging.write(content[:10])
    put(site, job, content[:50])
    put(site, job, content[50:], 50)
    hanging.close()
    assert finish(site, job)["new"] == 3


def test_lost_piece_fails_the_import_and_is_not_read_as_a_shorter_file(machine, s3_url):
    site = machine("a", s3_url)
    job, store = create(site), site.store.blobs.bucket
    for offset in 0, 5, 10:
        put(site, job, b"12345", offset)
    store.delete([key for key in store.keys("uploads") if key.endswith("/5-10")])
    assert "a.jsonl: bytes from 5 on are lost" in finish(site, job)["error"]


def test_worker_that_shares_no_files_says_so(machine):
    server, elsewhere = machine("a", None), machine("b", None)
    job = create(server)
    put(server, job, b"{}")
    assert "must share ROLLSCOPE_BLOB_URL" in finish(elsewhere, job)["error"]


def test_cache_keeps_the_latest_used_within_its_limit(machine, s3_url):
    site = machine("a", s3_url, blob_cache_mb=0.003)
    contents = {sha(content): content for content in (bytes([n]) * 1000 for n in range(6))}
    blobs, names = site.store.blobs, list(contents)
    blobs.put(contents)
    paths = [blobs.file(name) for name in names[:5]]
    assert all(path.exists() for path in paths)  # Whoever asked may not have opened them yet.
    for age, path in enumerate(paths):
        os.utime(path, (age, age))
    blobs.file(names[0])
    blobs.file(names[5])
    assert {path.name for path in site.files_in("blob-cache")} == {names[n] for n in (0, 4, 5)}
    assert blobs.get(names[1]) == contents[names[1]]


def test_database_opens_only_with_its_own_place(machine, blob_url):
    machine("a", blob_url)
    for wrong in None, f"{blob_url}-typo":
        with pytest.raises(UnavailableError, match=f"keeps its blobs at {blob_url},"):
            machine("a", wrong)
    with pytest.raises(UnavailableError, match="belong to another database"):
        machine("a", blob_url, database="other")
    machine("a", f"{blob_url}-2", database="other")
    machine("a", f"{blob_url}/")


def test_blobs_move_by_copying(machine, s3_url, tmp_path):
    site = machine("a", None)
    site.add(pictures(1))
    folder = tmp_path / "moved"
    for url in s3_url, folder.as_uri():
        with pytest.raises(UnavailableError, match="keeps its blobs in its data folder"):
            machine("a", url)
    shutil.copytree(site.settings.data / "blobs", folder)
    machine("a", folder.as_uri())
    for key in blob_key(sha(png(1))), "rollscope-owner":
        s3_client.Bucket(s3_url, use_role=False).write(key, folder / key)
    assert machine("b", s3_url).store.blobs.get(sha(png(1))) == png(1)


def test_lost_place_is_reported_and_can_be_given_up(machine, tmp_path):
    url = (tmp_path / "mount").as_uri()
    site = machine("a", url)
    site.add(pictures(1))
    shutil.rmtree(tmp_path / "mount")
    with pytest.raises(UnavailableError, match="blobs are not at"):
        machine("a", url)
    with site.store.writing() as connection:
        connection.execute(text("UPDATE blob_home SET url = NULL"))
    assert len(machine("a", url).episodes()) == 1


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"url": "s3://no-such-bucket"}, "the bucket does not exist"),
        ({"url": "s3://key:hush@bucket"}, "ROLLSCOPE_BLOB_URL should look like"),
        ({"url": "s3://rollscope/../x"}, "ROLLSCOPE_BLOB_URL should look like"),
        ({"url": "blobs"}, "ROLLSCOPE_BLOB_URL should look like"),
        ({"AWS_ACCESS_KEY_ID": "hush"}, "does not know the key in AWS_ACCESS_KEY_ID"),
        ({"AWS_ACCESS_KEY_ID": "hush\n"}, "AWS_ACCESS_KEY_ID holds a line break"),
        ({"AWS_SECRET_ACCESS_KEY": "hush"}, "refuses the secret in AWS_SECRET_ACCESS_KEY"),
        ({"AWS_ENDPOINT_URL": "http://key:hush@127.0.0.1"}, "AWS_ENDPOINT_URL should look like"),
    ],
)
def test_mistaken_setting_gets_one_line_with_no_secret(machine, s3_url, monkeypatch, change, words):
    for name in change.keys() - {"url"}:
        monkeypatch.setenv(name, change[name])
    with pytest.raises(UnavailableError, match=words) as refusal:
        machine("a", change.get("url", s3_url))
    assert not any(part in str(refusal.value) for part in ("\n", "hush", SECRETS["S3_SECRET"]))


def test_store_that_is_down_is_named(machine, s3_url, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        endpoint = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        monkeypatch.setenv("AWS_ENDPOINT_URL", endpoint)
        with pytest.raises(UnavailableError, match=f"on {endpoint} cannot be used: no usable"):
            machine("a", s3_url)


@pytest.mark.parametrize("name", ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"])
def test_without_keys_no_client_is_made_that_could_look_for_them(machine, monkeypatch, name):
    monkeypatch.setattr(s3_client, "S3Store", lambda *_, **__: pytest.fail("A client was made."))
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "key")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "secret")
    monkeypatch.delenv(name)
    with pytest.raises(UnavailableError, match="ROLLSCOPE_BLOB_CREDENTIALS=role"):
        machine("a", "s3://rollscope")


# Last, because SeaweedFS holds up a multipart upload in its first 15 seconds.
def test_bytes_and_large_files_come_back_whole_until_deleted(machine, blob_url, tmp_path):
    blobs = machine("a", blob_url).store.blobs
    large = bytes(range(251)) * 40_000
    (tmp_path / "large").write_bytes(large)
    names = [sha(b""), sha(b"small"), sha(large)]
    assert blobs.missing(names) == names
    blobs.put(dict(zip(names, [b"", b"small", tmp_path / "large"], strict=True)))
    assert blobs.missing(names) == []
    pickled = pickle.dumps(blobs)
    assert SECRETS["S3_SECRET"].encode() not in pickled
    assert [pickle.loads(pickled).get(name) for name in names] == [b"", b"small", large]
    assert blobs.file(names[2]).read_bytes() == large
    blobs.delete([*names[1:], sha(b"never there")])
    assert blobs.missing(names) == names[1:]
    with pytest.raises(NotFoundError, match=f"{names[1]} is missing"):
        blobs.file(names[1])
