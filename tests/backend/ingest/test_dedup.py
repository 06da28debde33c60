import gzip
import json
import random
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from rollscope_backend.ingest import batches, scratch_folder
from rollscope_backend.ingest.dedup import fingerprints
from rollscope_db.queries import jobs
from rollscope_db.writer import StreamWriter
from tests.support.readers import SAMPLES
from tests.support.server import environment
from tests.support.site import counts, group, numbered, rollout

KILLED_IN_THE_THIRD_BATCH = """
import os, sys
from pathlib import Path
from rollscope.imports import NewImport
from rollscope_backend.ingest import batches
from rollscope_backend.local import LocalClient
from rollscope_backend.settings import Settings
from rollscope_db import writer

save = writer.save_version
def save_or_die(connection, supply):
    save(connection, supply)
    if supply.size > 8:
        os.kill(os.getpid(), 9)
writer.save_version, batches._BATCH_EPISODES = save_or_die, 4
LocalClient(Settings()).import_paths([Path(sys.argv[1])], NewImport("run"))
"""


def test_repeated_renamed_and_grown_files_add_nothing_twice(site):
    assert counts(site.add(numbered(3))) == (3, 0, 0)
    ids = site.values("id")
    assert counts(site.add(numbered(3))) == (0, 0, 3)
    assert counts(site.add(numbered(3), "copy.jsonl")) == (0, 0, 3)
    assert counts(site.add(numbered(5))) == (2, 0, 3)
    assert counts(site.add(numbered(2), "older.jsonl")) == (0, 0, 2)
    assert site.values("reward") == [0, 1, 2, 3, 4]
    assert site.values("id")[:3] == ids


def test_identical_rollouts_all_stay_across_batches_steps_and_ranks(site, monkeypatch):
    monkeypatch.setattr(batches, "_BATCH_EPISODES", 3)
    assert counts(site.add(group("g", [1] * 4), "1.jsonl")) == (4, 0, 0)
    assert counts(site.add(group("g", [1] * 8), "1.jsonl")) == (4, 0, 4)
    assert counts(site.add(group("g", [1] * 8), "2.jsonl")) == (8, 0, 0)
    assert counts(site.add(group("g", [1] * 8), "2_rank1.jsonl")) == (8, 0, 0)
    assert [(one["train_step"], one["size"]) for one in site.groups()] == [(1, 8), (2, 16)]


@pytest.mark.parametrize("bad", [0, 1, 2])
def test_repaired_line_adds_only_itself(site, bad):
    path = site.write(numbered(3))
    lines = path.read_text().splitlines()
    lines[bad] = lines[bad][:-5]
    path.write_text("\n".join(lines) + "\n")
    assert counts(site.add_path(path)) == (2, 0, 0)
    assert counts(site.add(numbered(3))) == (1, 0, 2)
    assert sorted(site.values("reward")) == [0, 1, 2]


def test_override_revises_episodes_and_keeps_their_ids(site):
    site.add(numbered(4))
    ids = site.values("id")
    assert site.groups() == []
    override = site.add(numbered(4), group_size=2)
    assert counts(override) == (0, 4, 0)
    assert [one["rewards"] for one in site.groups()] == [[1, 0], [3, 2]]
    assert site.values("id") == site.values("id", search="answer") == ids
    site.undo(override.id)
    assert site.groups() == []
    assert counts(site.add(numbered(4))) == (0, 0, 4)


@pytest.mark.parametrize("case", ["negotiation/http_pairs_interleaved", "negotiation/stdout_log"])
def test_log_read_while_it_grows_ends_as_if_read_once(site, case):
    (source,) = (SAMPLES / case / "input").iterdir()
    content, path = source.read_bytes(), site.folder / source.name
    for cut in [*sorted(random.Random(1).sample(range(len(content)), 6)), len(content)]:
        path.write_bytes(content[:cut])
        site.add_path(path)
    expected = json.loads((SAMPLES / case / "expected.json").read_text())["episodes"]
    assert sorted(site.values("turns")) == sorted(one["turns"] for one in expected)
    path.write_bytes(content[: len(content) // 2])
    assert counts(site.add_path(path))[:2] == (0, 0)


def test_interrupted_import_resumes(site, monkeypatch):
    write = StreamWriter.write

    def write_once(*arguments):
        write(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(batches, "_BATCH_EPISODES", 4)
        patch.setattr(StreamWriter, "write", write_once)
        site.add(numbered(10))
    assert site.get("imports")[0]["status"] == "interrupted"
    assert counts(site.add(numbered(10))) == (6, 0, 4)
    assert site.values("reward") == list(range(10))


def test_killed_import_loses_and_doubles_nothing_and_leaves_no_litter(site, monkeypatch):
    archive = shutil.make_archive(site.folder / "in", "zip", site.write(numbered(20)).parent)
    env = environment(site.settings.data, database_url=site.settings.database_url)
    command = [sys.executable, "-c", KILLED_IN_THE_THIRD_BATCH, archive]
    assert subprocess.run(command, env=env).returncode == -9
    with monkeypatch.context() as patch:
        patch.setattr(jobs, "STALE_SECONDS", 0)
        assert site.get("imports")[0]["status"] == "interrupted"
    assert counts(site.add_path(site.folder / "in.zip")) == (12, 0, 8)
    assert site.values("reward") == list(range(20))
    assert site.files_in("unpacked")
    monkeypatch.setattr(scratch_folder, "_SILENT_SECONDS", 0)
    scratch_folder.clear_abandoned(site.store, site.settings)
    assert site.files_in("unpacked") == []


def test_simultaneous_imports_of_one_file_store_it_once(site, monkeypatch):
    monkeypatch.setattr(batches, "_BATCH_EPISODES", 5)
    path = site.write([*numbered(30), *[rollout("same", 99)] * 10])
    with ThreadPoolExecutor(3) as pool:
        done = list(pool.map(site.add_path, [path] * 3))
    assert [(job.status, job.report.episodes) for job in done] == [("done", 40)] * 3
    assert sum(job.report.new for job in done) == 40
    assert sorted(site.values("reward")) == [*range(30), *[99] * 10]


def test_a_gzip_of_tiny_lines_is_refused_without_reading_each(open_site, monkeypatch):
    monkeypatch.setattr(fingerprints, "_MANY_LINES", 20_000)
    site = open_site(max_expansion_mb=5)
    path = site.folder / "junk.jsonl.gz"
    path.write_bytes(gzip.compress(json.dumps(rollout()).encode() + b"\nx" * 3_000_000))
    (problem,) = site.add_path(path).report.problems
    assert "ROLLSCOPE_MAX_EXPANSION_MB" in problem.cause
