"""Whatever fills a disk, the error says where. test_full_disk.py covers the store and uploads."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from rollscope import Logger
from rollscope.errors import UnavailableError
from rollscope.exports import ExportQuery
from rollscope.renders import RenderQuery
from tests.faults.corpus import rollout
from tests.faults.disks import small_disk
from tests.support.programs import free_port
from tests.support.server import ROLLSCOPE


@pytest.fixture
def disk():
    with small_disk(16) as disk:
        yield disk


def first_episode(machine):
    return machine.local.episodes("run").episodes[0].id


@pytest.mark.parametrize(
    "name", ["a.jsonl", "a.parquet", "a.zip", "b.mp4", "b.gif", "b.npz", "b.ipynb", "b-frames"]
)
def test_export_and_render(disk, untroubled, name):
    disk.fill(leaving=0)
    out = disk.folder / name
    what = ["export", "--run", "run"] if name[0] == "a" else ["render", first_episode(untroubled)]
    process = untroubled.start(*what, "--out", out)
    assert process.wait() == 2
    assert f"No space left on device: '{out}'" in process.output


def test_download_from_a_server(disk, new_machine, corpus):
    machine = new_machine()
    machine.add(corpus / "0.jsonl")
    machine.serve()
    disk.fill(leaving=0)
    with pytest.raises(OSError, match=f"No space left on device: '{disk.folder}/a'"):
        machine.api.export("run", ExportQuery(), disk.folder / "a")


@pytest.mark.parametrize("kind", ["mp4", "npz"])
def test_render_on_a_server(disk, new_machine, corpus, tmp_path, kind):
    machine = new_machine(data=disk.folder / "data", database_url=f"sqlite:///{tmp_path}/a.db")
    machine.add(corpus / "0.jsonl")
    machine.serve()
    disk.fill(leaving=0)
    query = RenderQuery(ids=(first_episode(machine),), format=kind)
    with pytest.raises(UnavailableError, match=f"No space left on device: {machine.data}/rendered"):
        machine.api.render(query, tmp_path / "out")


def test_backup_at_each_of_its_stages(disk, untroubled):
    database = sum(path.stat().st_size for path in untroubled.data.glob("rollscope.db*"))
    for room in 0, 20_000, database // 8:
        shutil.rmtree(disk.folder / "backup", ignore_errors=True)
        disk.fill(leaving=room)
        process = untroubled.start("backup", disk.folder / "backup")
        assert process.wait() == 2
        assert re.search("No space left|disk is full", process.output)
        assert str(disk.folder / "backup") in process.output


def test_archive_that_is_unpacked(disk, new_machine, corpus, tmp_path):
    machine = new_machine(data=disk.folder / "data", database_url=f"sqlite:///{tmp_path}/a.db")
    disk.fill(leaving=10_000)
    process = machine.start("import", shutil.make_archive(tmp_path / "a", "zip", corpus))
    assert process.wait() != 0
    assert f"No space left on device: {machine.data}/unpacked/" in process.output


def test_spool_of_a_logger(disk, caplog):
    disk.fill(leaving=0)
    server = f"http://127.0.0.1:{free_port()}"
    with Logger("run", server=server, spool=disk.folder) as logger:
        logger.add(rollout(0))
    assert f"No space left on device: '{disk.folder}/" in caplog.text


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_redirected_output(disk, untroubled, unbuffered):
    disk.fill(leaving=0)
    settings = untroubled.environment | {"PYTHONUNBUFFERED": unbuffered}
    with Path(disk.folder, "out").open("wb") as out:
        command = [ROLLSCOPE, "episodes", "--run", "run", "--json"]
        done = subprocess.run(command, env=settings, stdout=out, stderr=subprocess.PIPE, text=True)
    assert done.returncode != 0
    assert "rollscope: [Errno 28] No space left on device: 'standard output'" in done.stderr
