import fcntl
import gzip
import json
import os
import signal
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest

from rollscope import EpisodeQuery, NewImport
from rollscope_backend.ingest.job_status import JobReporter
from rollscope_backend.ingest.parallel import read_ahead
from rollscope_backend.local import LocalClient
from rollscope_backend.readers.io import file_slices
from rollscope_backend.services import imports, uploads
from rollscope_backend.settings import Settings
from rollscope_db.errors import OutageError
from tests.support.readers import SAMPLES
from tests.support.site import Site


def verl_line(number):
    row = {"input": f"q{number % 7}", "output": "é\ud800" * (number % 90), "score": number % 3}
    return json.dumps(row)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(file_slices, "_SLICE_BYTES", 3000)
    lines = [verl_line(number) for number in range(300)] * 2
    lines[17], lines[18], lines[411] = '{"input": ', "", "x" * 10_000
    folder = tmp_path / "in"
    folder.mkdir()
    (folder / "1.jsonl").write_text("\ufeff" + "\r\n".join(lines))
    (folder / "2.jsonl.gz").write_bytes(gzip.compress("\n".join(lines).encode())[:-40])
    for twin in ("3.jsonl", "step_3.jsonl"):
        (folder / twin).write_text("\n".join(lines[100:200]))
    return folder


def stored(data, paths, processes):
    with closing(LocalClient(Settings(data=data, import_processes=processes))) as client:
        report = client.import_paths(paths, NewImport("run")).report
        run = client.run("run")
        episodes = []
        for offset in range(0, run.episodes, 500):
            page = client.episodes("run", EpisodeQuery(offset=offset, limit=500)).episodes
            episodes += [repr(one).replace(run.id, "") for one in page]
        details = [client.episode(f"{run.id}-{n}") for n in range(0, run.episodes, 9)]
        blobs = sorted(path.name for path in data.glob("blobs/??/*"))
    return report, episodes, [repr(one).replace(run.id, "") for one in details], blobs


def test_several_processes_store_exactly_what_one_does(tmp_path, folder):
    others = [path for path in sorted(SAMPLES.glob("*/*/input")) if "qdax" not in path.parts]
    one, three = (stored(tmp_path / str(n), [folder, *others], n) for n in (1, 3))
    assert three == one
    report, _, _, blobs = three
    bad = [problem.line for problem in report.problems if problem.file.endswith("in/1.jsonl")]
    assert bad == [18, 412]
    assert len(report.formats) > 10
    assert blobs


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path, None, import_processes=2)
    yield site
    site.client.close()


@contextmanager
def dying_readers():
    start = read_ahead._start

    def start_and_die():
        process = start()
        os.kill(process.pid, signal.SIGKILL)
        return process

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(read_ahead, "_start", start_and_die)
        yield


def queued(site, path):
    job = imports.create_import(site.store, NewImport("run"), uploaded=True)
    receiver = uploads.Receiver(site.store, site.settings, job.id, path.name, 0, 0)
    receiver.write(path.read_bytes())
    receiver.close()
    return uploads.start_import(site.store, job.id).id


def test_death_of_a_reading_process_is_explained_and_a_rerun_completes(site, folder):
    with dying_readers():
        failed = site.add_path(folder / "1.jsonl")
    assert failed.status == "failed"
    assert "reading in/1.jsonl died" in failed.report.error
    assert site.add_path(folder / "1.jsonl").report.new == 597


@pytest.mark.parametrize(("deaths", "status", "new"), [(4, "done", 597), (5, "failed", 0)])
def test_upload_whose_reading_process_dies_gets_five_attempts(site, folder, deaths, status, new):
    job = queued(site, folder / "1.jsonl")
    for _ in range(deaths):
        with dying_readers(), pytest.raises(OutageError, match=r"reading 1\.jsonl died"):
            site.work()
        assert site.client.get_import(job).status == "queued"
    assert site.work()
    ended = site.client.get_import(job)
    assert (ended.status, ended.report.new) == (status, new)
    assert ("keeps dying" in (ended.report.error or "")) == (status == "failed")
    assert site.files_in("uploads") == []


def test_progress_moves_through_a_sliced_file_even_where_pipes_cannot_grow(
    site, folder, monkeypatch
):
    def refuse(*_):
        raise PermissionError

    path, shown = folder / "1.jsonl", []
    monkeypatch.setattr(fcntl, "fcntl", refuse)
    monkeypatch.setattr(
        JobReporter, "raise_if_cancelled", lambda self: shown.append(self.report.bytes_read)
    )
    assert site.add_path(path).report.new == 597
    assert shown == sorted(shown)
    assert len(set(shown)) > 10
    assert shown[-1] < path.stat().st_size


def test_reading_process_loads_no_sql_with_any_built_in_reader():
    script = (
        f"import sys, {read_ahead.Task.__module__}; "
        "from rollscope_backend.readers.registry import readers; "
        "print(len(readers()) > 20, 'sqlalchemy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [b"True", b"False"]
