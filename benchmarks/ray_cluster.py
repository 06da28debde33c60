"""A Ray cluster on loopback, whose nodes are processes of this machine. The tests use it too."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

import psutil

from benchmarks.program import free_port
from benchmarks.table import BenchError, MissingError
from benchmarks.usage import process_tree

# As in `ray.cluster_utils`. `ray start` adds no node to a cluster that is held to loopback.
_NODE = """
import json, signal, sys
from ray._private.node import Node
from ray._private.parameter import RayParams
options = json.loads(sys.argv[1])
node = Node(RayParams(node_ip_address="127.0.0.1", **options), head="gcs_address" not in options)
print("The node is up.")
signal.pause()
"""
_READY = b"The node is up."
_START_SECONDS = 180


class Cluster:
    def __init__(self, home: Path) -> None:
        self.address = f"127.0.0.1:{free_port()}"
        self._home = home
        self._nodes: list[subprocess.Popen[bytes]] = []
        # Without this file, the head asks cloud metadata services which provider it runs on.
        (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        self.environment = {
            "HOME": str(home),
            "RAY_AUTH_MODE": "disabled",
            "RAY_USAGE_STATS_ENABLED": "0",
            # Despite its name, this keeps every node on 127.0.0.1, on any system.
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_health_check_period_ms": "500",
            "RAY_health_check_initial_delay_ms": "0",
        }
        """Also for the commands that join it."""

    def add_node(self, cpus: int = 1) -> int:
        """Return its process id. The first node is the head."""
        port, is_head = int(self.address.partition(":")[2]), not self._nodes
        options: dict[str, object] = {"gcs_address": self.address, "include_log_monitor": False}
        if is_head:
            options = {"gcs_server_port": port, "temp_dir": str(self._home / "ray")}
            options |= {"include_dashboard": False, "no_monitor": True}
        options |= {"num_cpus": cpus, "num_gpus": 0, "object_store_memory": 300_000_000}
        options |= {"min_worker_port": 0, "max_worker_port": 0, "dashboard_agent_listen_port": 0}
        command = [sys.executable, "-P", "-c", _NODE, json.dumps(options)]
        log = self._home / f"node-{len(self._nodes)}.log"
        with log.open("wb") as output:
            environment = os.environ | self.environment | {"PYTHONUNBUFFERED": "1"}
            # Ray's reaper kills its whole process group when the node ends.
            node = subprocess.Popen(
                command, env=environment, stdout=output, stderr=output, process_group=0
            )
        self._nodes.append(node)
        deadline = time.monotonic() + _START_SECONDS
        while _READY not in log.read_bytes():
            if node.poll() is not None or time.monotonic() > deadline:
                raise BenchError(f"Ray did not start: {log.read_text()[-1000:]}")
            time.sleep(0.1)
        return node.pid

    def kill_node(self, pid: int) -> None:
        """Kill all of its processes at once, as a power cut would."""
        processes = process_tree(pid)
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def stop(self) -> None:
        for node in reversed(self._nodes):
            self.kill_node(node.pid)
            node.wait()


@contextmanager
def ray_cluster() -> Iterator[Cluster]:
    """Yield a cluster with no node yet."""
    if find_spec("ray") is None:
        raise MissingError("Ray is not installed")
    # Not under a test's own folder: the path of a Unix socket has at most 107 bytes.
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as home:
        cluster = Cluster(Path(home))
        try:
            yield cluster
        finally:
            cluster.stop()
