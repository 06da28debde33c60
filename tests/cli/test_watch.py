"""Following a job: round by round in this process, and as real programs."""

import json
import os
import shutil
import signal
import subprocess
from contextlib import closing, contextmanager

import pytest

from rollscope import Client
from rollscope.episodes import EpisodeQuery
from rollscope.imports import NewImport
from rollscope.reading import ImportOptions
from rollscope.runs import RunChange
from rollscope_backend.ingest.dedup import appends
from rollscope_backend.ingest.watch import follower as following
from rollscope_backend.ingest.watch import growth
from rollscope_backend.local import LocalClient
from rollscope_backend.settings import Settings
from rollscope_cli.watch.output import WatchOutput
from tests.support.readers import SAMPLES, read
from tests.support.server import ROLLSCOPE, environment, eventually, serving
from tests.support.verl_steps import step, steps


def line(reward, step=1):
    row = {"train_step": step, "group": "q", "prompt": "6 x 7?", "response": "42", "reward": reward}
    return json.dumps(row) + "\n"


def append(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write(content.encode() if isinstance(content, str) else content)


def episodes(client, run="job"):
    if run not in [one.name for one in client.runs()]:
        return []
    return client.episodes(run, EpisodeQuery(limit=1000)).episodes


def rewards(client, run="job"):
    return sorted(one.reward for one in episodes(client, run))


class Job:
    """A folder and its follower, whose clock the test moves."""

    def __init__(self, client, tmp_path, monkeypatch, capsys):
        self.client, self.folder, self._capsys = client, tmp_path / "job", capsys
        self._settings = Settings(data=tmp_path / "data")
        monkeypatch.setattr(following, "_COOLDOWN", 0)
        self.restart()

    def restart(self, **options):
        self.follower = following.Follower(
            self.client,
            self._settings,
            [self.folder],
            lambda: "job",
            ImportOptions(**options),
            WatchOutput(as_json=False),
        )

    def step(self):
        self.follower.step()
        self.follower.step()
        return self._capsys.readouterr().err

    def wait_long(self):
        for file in self.follower._poller.files.values():
            file.changed_at -= 3600
        return self.step()


@pytest.fixture
def job(tmp_path, monkeypatch, capsys):
    with closing(LocalClient(Settings(data=tmp_path / "data"))) as client:
        yield Job(client, tmp_path, monkeypatch, capsys)


@pytest.fixture(params=["local", "server"])
def any_job(request, tmp_path, monkeypatch, capsys):
    if request.param == "local":
        yield request.getfixturevalue("job")
        return
    with Client(request.getfixturevalue("server")) as client:
        yield Job(client, tmp_path, monkeypatch, capsys)


def test_half_a_line_waits_and_all_rounds_are_one_import(any_job):
    job, log = any_job, any_job.folder / "train.jsonl"
    job.step()
    append(log, line(1) + line(1) + line(0.25)[:-3])
    said = job.step()
    assert rewards(job.client) == [1, 1]
    append(log, line(0.25)[-3:] + line(1))
    append(job.folder / "more.jsonl", line(0, step=2).strip())
    said += job.step()
    assert rewards(job.client) == [0, 0.25, 1, 1, 1]
    (only,) = job.client.imports("job")
    assert (only.status, only.report.new, only.report.problem_count) == ("done", 5, 0)
    assert only.report.formats[0].files == 2
    assert "line 3" not in said


def test_a_line_that_stays_broken_is_reported_once_and_a_repair_clears_it(job):
    log = job.folder / "train.jsonl"
    append(log, line(1) + line(0)[:20])
    assert "line 2" not in job.step()
    assert job.wait_long().count("job/train.jsonl line 2") == 1
    assert job.client.imports()[0].report.problem_count == 1
    assert job.wait_long() == ""
    append(log, line(0)[20:])
    job.step()
    assert rewards(job.client) == [0, 1]
    assert job.client.imports()[0].report.problem_count == 0


def test_a_bad_line_is_not_reported_again_as_its_file_grows(job):
    log, said = job.folder / "train.jsonl", ""
    for text in (line(1) + "{oops\n", line(0), line(0)):
        append(log, text)
        said += job.step() + job.wait_long()
    assert said.count("line 2") == 1
    assert rewards(job.client) == [0, 0, 1]


def test_a_round_reads_only_the_files_that_changed(job, monkeypatch):
    for number in range(3):
        append(job.folder / f"{number}.jsonl", line(1, number))
    job.step()
    sent, send = [], job.client.import_paths
    monkeypatch.setattr(
        job.client,
        "import_paths",
        lambda *given: sent.append(list(given[0].paths)) or send(*given),
    )
    job.wait_long()
    append(job.folder / "1.jsonl", line(0))
    job.step()
    assert sent == [["job/1.jsonl"]]


def test_undo_removes_every_round_and_ends_the_following(any_job, write):
    job, log = any_job, any_job.folder / "train.jsonl"
    job.client.import_paths([write("other.jsonl", line(9, step=9).strip())], NewImport("job"))
    append(log, line(1))
    job.step()
    log.write_text(line(0.5, step=2))
    job.step()
    assert rewards(job.client) == [0.5, 1, 9]
    assert job.client.undo_import(job.client.imports("job")[0].id).removed == 2
    append(log, line(0))
    assert "No longer following" in job.step()
    assert rewards(job.client) == [9]


def text(rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows)


def test_a_resumed_job_supersedes_its_steps_and_one_round_can_be_undone(any_job):
    job = any_job
    for number in range(1, 6):
        append(job.folder / f"{number}.jsonl", text(step(number)))
    job.step()
    for number in (4, 5):
        (job.folder / f"{number}.jsonl").write_text(text(step(number, "again")))
        assert "16 new, 16 superseded, 80 in all" in job.step()
    assert [one.size for one in job.client.groups("job").groups] == [8] * 10
    assert job.client.overview("job").restarts == [4]
    (followed,) = job.client.imports("job")
    rounds = job.client.rounds(followed.id)
    assert [(one.number, one.new, one.superseded) for one in rounds] == [
        (3, 16, 16),
        (2, 16, 16),
        (1, 80, 0),
    ]
    undone = job.client.undo_import(followed.id, round_number=2)
    assert (undone.removed, undone.restored, undone.run_deleted) == (16, 16, False)
    attempts = {(one.train_step, one.ending.split()[0]) for one in episodes(job.client)}
    assert attempts == {(1, "first"), (2, "first"), (3, "first"), (4, "first"), (5, "again")}
    append(job.folder / "6.jsonl", text(step(6)))
    assert "16 new, 96 in all" in job.step()


@pytest.mark.parametrize("name", ["tmp8f3k2", ".3.jsonl.Ab12Cd", "3.jsonl.tmp", "writing.jsonl"])
def test_a_file_first_seen_under_a_temporary_name_counts_once(job, name):
    rows = [{key: value for key, value in row.items() if key != "step"} for row in step(3)]
    append(job.folder / name, text(rows[:5]))
    job.step()
    append(job.folder / name, text(rows[5:]))
    (job.folder / name).rename(job.folder / "3.jsonl")
    job.step()
    assert [one.train_step for one in episodes(job.client)] == [3] * 16
    assert [one.size for one in job.client.groups("job").groups] == [8, 8]


def test_a_large_log_is_sent_in_part_and_an_edit_within_it_is_still_found(any_job, monkeypatch):
    job, log, sent, send = any_job, any_job.folder / "log.jsonl", [], any_job.client.import_paths
    rows = [row | {"input": row["input"] + " pad" * 2000} for row in steps(range(1, 14))]

    def spy(listing, request):
        (size,) = [path.stat().st_size for path in (listing.paths | listing.stand_ins).values()]
        sent.append(size < log.stat().st_size)
        return send(listing, request)

    monkeypatch.setattr(job.client, "import_paths", spy)
    monkeypatch.setattr(growth, "_CHECK_EVERY", 1e9)
    assert len(text(rows[:176])) > appends.MIN_BYTES
    for piece in (text(rows[:176]), text(rows[176:192])[:-9], text(rows[176:192])[-9:]):
        append(log, piece)
        job.step()
    assert (sent, len(episodes(job.client))) == ([False, True, True], 192)
    rows[80]["score"] = 7
    log.write_text(text(rows))
    job.step()
    job.follower._sent["job/log.jsonl"].check_at = 0
    job.step()
    assert (len(episodes(job.client)), max(rewards(job.client))) == (208, 7)


def test_a_large_log_whose_groups_span_lines_is_sent_whole(job, monkeypatch):
    monkeypatch.setattr(growth, "MIN_BYTES", 20_000)
    job.restart(group_size=2)
    row = json.dumps({"prompt": "q" * 20_000, "response": "a", "reward": 1}) + "\n"
    for _ in range(6):
        append(job.folder / "log.jsonl", row)
        job.step()
    assert [one.size for one in job.client.groups("job").groups] == [2, 2, 2]


def test_a_deleted_run_does_not_come_back(any_job):
    append(any_job.folder / "train.jsonl", line(1))
    any_job.step()
    any_job.client.delete_run("job")
    append(any_job.folder / "train.jsonl", line(0))
    assert "No longer following" in any_job.step()
    assert any_job.client.runs() == []


def test_a_restart_continues_into_the_renamed_run(job):
    append(job.folder / "train.jsonl", line(1))
    job.step()
    job.client.change_run("job", RunChange(name="best"))
    append(job.folder / "train.jsonl", line(1))
    job.restart()
    job.step()
    assert [(run.name, run.episodes) for run in job.client.runs()] == [("best", 2)]
    assert [one.report.new for one in job.client.imports()] == [2]


def test_a_mapped_csv_is_read_by_whole_rows_and_strays_are_only_skipped(job):
    job.restart(map={"response": "said", "reward": "pts"})
    table = job.folder / "table.csv"
    append(table, "prompt,said,pts\nq,a,1\n")
    job.step()
    append(table, "q,b,0.")
    append(job.folder / "timings.csv", "phase,seconds\nrollout,3\n")
    assert "waits for one" in job.step() + job.wait_long()
    assert rewards(job.client) == [1]
    append(table, "75\n")
    job.step()
    assert rewards(job.client) == [0.75, 1]
    assert job.client.imports()[0].report.problem_count == 0


def _samples_with(*suffixes):
    """The smallest sample that has a file of each kind."""
    folders = sorted(SAMPLES.glob("**/input"), key=lambda one: (len(list(one.rglob("*"))), one))
    found = (next(one for one in folders if any(one.rglob(f"*{end}"))) for end in suffixes)
    return list(dict.fromkeys(found))


@pytest.mark.parametrize(
    "sample",
    _samples_with(".pt", ".parquet", ".npz", ".mp4", ".log"),
    ids=lambda one: one.parent.name,
)
def test_files_written_in_halves_give_what_one_import_gives(job, sample, tmp_path):
    def shown(run):
        rows = episodes(job.client, run)
        return sorted(repr((e.reward, e.advantage, e.turns, e.frames, e.outcome)) for e in rows)

    whole = shutil.copytree(sample, tmp_path / "whole" / "job")
    once = job.client.import_paths([whole], NewImport("once"))
    for path in sorted(one for one in sample.rglob("*") if one.is_file()):
        content = path.read_bytes()
        for half in (content[: len(content) // 2], content[len(content) // 2 :]):
            append(job.folder / path.relative_to(sample), half)
            job.step()
            assert not any(
                one.report.problem_count for one in job.client.imports() if one.run == "job"
            )
    job.wait_long()
    assert shown("job") == shown("once") != []
    assert job.client.imports("job")[0].report.problem_count == once.report.problem_count


def test_parts_that_arrive_before_their_metadata_do_not_count_twice(job):
    (sample,) = _samples_with(".hdf5")
    paths = [one for one in sample.rglob("*") if one.is_file()]
    for path in sorted(paths, key=lambda one: one.suffix != ".hdf5"):
        append(job.folder / path.relative_to(sample), path.read_bytes())
        job.step()
    stated = json.loads(next(sample.rglob("metadata.json")).read_text())["total_episodes"]
    report = job.client.imports()[0].report
    assert len(episodes(job.client)) == report.new - report.superseded == stated


@pytest.mark.parametrize("suffix", [".pt", ".parquet"])
def test_a_dump_that_stays_cut_off_is_reported_once_and_read_when_whole(job, suffix):
    whole, name = min(_samples_with(suffix)[0].rglob(f"*{suffix}")), f"0{suffix}"
    content = whole.read_bytes()
    for piece in (b"", content[:3], content[3:200], content[200:-30]):
        append(job.folder / name, piece)
        assert name not in job.step()
    assert job.wait_long().count(f"job/{name}") == 1
    assert job.wait_long() == ""
    assert episodes(job.client) == []
    append(job.folder / name, content[-30:])
    job.step()
    assert rewards(job.client) == sorted(one.reward for one in read(whole).episodes) != []
    assert job.client.imports("job")[0].report.problem_count == 0


def test_serve_follows_a_folder_that_does_not_exist_yet(tmp_path):
    log = tmp_path / "job" / "train.jsonl"
    with serving(tmp_path / "data", log.parent, follow_poll_seconds=0.1) as url, Client(url) as api:
        assert api.runs() == []
        append(log, line(1))
        eventually(lambda: rewards(api), [1])
        append(log, line(0))
        eventually(lambda: rewards(api), [0, 1])
    assert "Traceback" not in (tmp_path / "server.log").read_text()


def test_watch_resumes_after_a_kill_with_nothing_lost_or_doubled(server, tmp_path):
    @contextmanager
    def watching():
        command = [ROLLSCOPE, "import", log.parent, "--watch", "--server", server]
        settings = environment(tmp_path / "data", follow_poll_seconds=0.1)
        with subprocess.Popen(command, env=settings) as process:
            try:
                yield process
            finally:
                process.kill()

    log = tmp_path / "job" / "train.jsonl"
    append(log, line(1) * 2)
    with Client(server) as api:
        with watching():
            eventually(lambda: rewards(api), [1, 1])
        append(log, line(1) + line(0))
        with watching() as process:
            eventually(lambda: rewards(api), [0, 1, 1, 1])
            os.kill(process.pid, signal.SIGTERM)
            assert process.wait(30) == 0
        assert len(api.imports("job")) == 1
