import gzip
import json
import os
import signal
from contextlib import closing

import pytest

from rollscope import EpisodeQuery, NewImport
from rollscope_backend.files import slices
from rollscope_backend.ingest.parallel import read_ahead
from rollscope_backend.local import LocalService
from rollscope_backend.settings import Settings
from tests.reading import SAMPLES


def verl_line(number):
    row = {"input": f"q{number % 7}", "output": "é\ud800" * (number % 90), "score": number % 3}
    return json.dumps(row)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(slices, "_SLICE_BYTES", 3000)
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
    with closing(LocalService(Settings(data=data, import_processes=processes))) as service:
        report = service.import_paths(paths, NewImport("run")).report
        run = service.run("run")
        episodes = []
        for offset in range(0, run.episodes, 500):
            page = service.episodes("run", EpisodeQuery(offset=offset, limit=500)).episodes
            episodes += [repr(one).replace(run.id, "") for one in page]
        details = [service.episode(f"{run.id}-{n}") for n in range(0, run.episodes, 9)]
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


def test_death_of_a_reading_process_is_explained_and_a_rerun_completes(
    tmp_path, folder, monkeypatch
):
    begin = read_ahead._Process.begin

    def begin_and_die(self, task):
        batches = begin(self, task)
        os.kill(self._process.pid, signal.SIGKILL)
        return batches

    with closing(LocalService(Settings(data=tmp_path / "data", import_processes=2))) as service:
        with monkeypatch.context() as patch:
            patch.setattr(read_ahead._Process, "begin", begin_and_die)
            failed = service.import_paths([folder / "1.jsonl"], NewImport("run"))
        assert failed.status == "failed"
        assert "reading in/1.jsonl died" in failed.report.error
        assert service.import_paths([folder / "1.jsonl"], NewImport("run")).report.new == 597
