"""Scans and imports on a real Ray cluster of two nodes, one of which may be killed."""

import json
import subprocess
from contextlib import closing

import psutil
import pytest

from benchmarks.ray_cluster import ray_cluster
from benchmarks.usage import process_tree
from tests.support.server import ROLLSCOPE, environment, eventually
from tests.support.site import Site
from tests.support.verl_steps import step

pytest.importorskip("ray")

CHECKS = """
import os, time
from pathlib import Path
from helper import weight

def score(episode):
    number = int(episode.id.split("-")[1])
    (Path(__file__).parent / "seen" / str(os.getppid())).touch()
    if number == 3:
        raise ValueError("no")
    if number == 5:
        time.sleep(600)
    time.sleep(0.01)
    return weight(episode.source["output"])
"""
SLOW_READER = """
import os, time
from pathlib import Path
from rollscope import Entry, Episode, Reader

class Slow(Reader):
    name, title = "slow", "slow numbers"

    def recognises(self, file):
        return file.name.endswith(".slow")

    def read(self, file, options):
        (Path(__file__).parent / "seen" / str(os.getpid())).touch()
        for line in file.lines():
            time.sleep(0.0005)
            yield Entry(Episode(reward=int(line.raw)), line.raw, line.number)
"""


@pytest.fixture(scope="module")
def head():
    with ray_cluster() as cluster:
        cluster.head = cluster.add_node()
        yield cluster


@pytest.fixture
def cluster(head):
    head.second = head.add_node()
    yield head
    head.kill_node(head.second)


@pytest.fixture
def site(tmp_path):
    (tmp_path / "seen").mkdir()
    site = Site(tmp_path, None)
    with closing(site.client):
        yield site


def start(site, cluster, *arguments, **variables):
    command = [ROLLSCOPE, *map(str, arguments)]
    everything = environment(site.settings.data) | cluster.environment | variables
    return subprocess.Popen(command, env=everything, stdout=subprocess.PIPE, text=True)


def finish(process, status=0):
    printed = process.communicate(timeout=300)[0]
    assert process.returncode == status
    return json.loads(printed)


def kill_second_node_at_work(site, cluster):
    def is_at_work():
        ours = {str(process.pid) for process in process_tree(cluster.second)}
        return any(path.name in ours for path in (site.folder / "seen").iterdir())

    eventually(is_at_work, True)
    cluster.kill_node(cluster.second)


def test_a_scan_gives_the_pools_values_although_a_node_is_killed(site, cluster):
    site.add([row for number in range(64) for row in step(number)])
    (site.folder / "checks.py").write_text(CHECKS)
    (site.folder / "helper.py").write_text("def weight(text):\n    return sum(text.encode())\n")
    flags = ("--run", "run", "--python", site.folder / "checks.py:score", "--timeout", 3, "--json")
    on_ray = start(site, cluster, "scan", "on_ray", *flags, "--ray", cluster.address)
    kill_second_node_at_work(site, cluster)
    assert finish(on_ray, 1)["errors"] == 2
    assert finish(start(site, cluster, "scan", "pool", *flags), 1)["errors"] == 2
    pattern = ("--regex", r"first (\d+)", "--ray", cluster.address, "--json")
    assert finish(start(site, cluster, "scan", "step", "--run", "run", *pattern))["values"] == 1024
    for number, one in enumerate(site.episodes()):
        value = None if number in (3, 5) else sum(one["ending"].encode())
        assert one["columns"] == {"on_ray": value, "pool": value, "step": one["train_step"]}


def test_an_import_stores_each_episode_once_although_a_node_is_killed(site):
    folder = site.folder
    (folder / "slow_reader.py").write_text(SLOW_READER)
    (metadata := folder / "slow-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: slow\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[rollscope.readers]\nslow = slow_reader:Slow\n")
    (folder / "in").mkdir()
    for part in range(4):
        numbers = range(5000 * part, 5000 * (part + 1))
        (folder / "in" / f"{part}.slow").write_text("".join(f"{n}\n" for n in numbers))
    with ray_cluster() as cluster:
        cluster.environment["PYTHONPATH"] = str(folder)
        cluster.add_node()
        cluster.second = cluster.add_node()
        flags = ("--run", "run", "--ray", cluster.address, "--json")
        importer = start(site, cluster, "import", folder / "in", *flags)
        kill_second_node_at_work(site, cluster)
        assert finish(importer)["report"]["new"] == 20_000
    assert [one.reward for one in site.client.list_episodes("run")] == list(range(20_000))


def test_the_cluster_listens_and_connects_on_loopback_only(head):
    sockets = [one for process in process_tree(head.head) for one in process.net_connections()]
    listening = {one.laddr.ip for one in sockets if one.status == psutil.CONN_LISTEN}
    assert listening
    assert listening | {one.raddr.ip for one in sockets if one.raddr} <= {
        "127.0.0.1",
        "::ffff:127.0.0.1",
    }
