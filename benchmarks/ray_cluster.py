"""A Ray cluster on loopback, whose nodes are processes of this machine. The tests use it too."""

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

_READY = b"Ray runtime started"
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
        role = [f"--address={self.address}"]
        if not self._nodes:
            port, folder = self.address.partition(":")[2], self._home / "ray"
            role = ["--head", f"--port={port}", f"--temp-dir={folder}", "--include-dashboard=false"]
        command = [
            str(Path(sys.executable).with_name("ray")),
            *("start", "--block", "--disable-usage-stats", "--node-ip-address=127.0.0.1", *role),
            *(f"--num-cpus={cpus}", "--num-gpus=0", "--object-store-memory=300000000"),
            *("--min-worker-port=0", "--max-worker-port=0", "--dashboard-agent-listen-port=0"),
        ]
        log = self._home / f"node-{len(self._nodes)}.log"
        with log.open("wb") as output:
            environment = os.environ | self.environment | {"PYTHONUNBUFFERED": "1"}
            node = subprocess.Popen(command, env=environment, stdout=output, stderr=output)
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
