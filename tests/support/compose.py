"""The services of docker-compose.yml as plain processes on loopback.

Commands, settings and health checks come from the file. Only hosts, ports and /data are replaced.
"""

import json
import os
import re
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support.paths import ROOT
from tests.support.programs import conda_program

SECRETS = {"POSTGRES_PASSWORD": "p@ss/w:rd#1", "S3_SECRET": "s3-secret-of-the-tests"}


def compose_config(variables):
    command = [conda_program("docker-compose"), "--env-file", os.devnull, "config", "--format=json"]
    environment = {"PATH": os.environ["PATH"], "HOME": os.environ.get("HOME", "/"), **variables}
    return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)


class Stack:
    def __init__(self, folder):
        config = compose_config(SECRETS)
        assert config.returncode == 0, config.stderr
        self.services = json.loads(config.stdout)["services"]
        self.folder = folder
        self.ports = dict(zip((5432, 8080, 8333, 8501, 8888, 9333), _free_ports(), strict=False))

    def settings(self, name):
        found = self.services[name]["environment"]
        return {key: self._local(name, value) for key, value in found.items()}

    def environment(self, name):
        ours = ("AWS_", "ROLLSCOPE_", "PG", "WEED_")
        inherited = {
            key: value
            for key, value in os.environ.items()
            if not key.startswith(ours) and not key.lower().endswith("_proxy")
        }
        folders = Path(sys.executable).parent, Path(conda_program("weed")).parent
        path = os.pathsep.join([*map(str, folders), os.environ["PATH"]])
        return inherited | {"PATH": path} | self.settings(name)

    def run(self, name, *command):
        """As `docker compose exec` does."""
        options = {"capture_output": True, "text": True, "timeout": 60}
        return subprocess.run(command, env=self.environment(name), cwd=self.folder, **options)

    def is_healthy(self, name):
        kind, *words = self.services[name]["healthcheck"]["test"]
        shell = ["sh", "-c"] if kind == "CMD-SHELL" else []
        return self.run(name, *shell, *(self._local(name, word) for word in words)).returncode == 0

    @contextmanager
    def up(self, name, *entry_point, grace=15, **overrides):
        (self.folder / name).mkdir(exist_ok=True)
        command = [self._local(name, word) for word in self.services[name]["command"]]
        log = self.folder / f"{name}.log"
        with log.open("ab") as output:
            process = subprocess.Popen(
                [*entry_point, *command],
                env=self.environment(name) | overrides,
                cwd=self.folder / name,
                stdout=output,
                stderr=output,
            )
        try:
            deadline = time.monotonic() + 120
            while not self.is_healthy(name):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.3)
            yield process
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(grace)
            process.kill()
            process.wait()

    def _local(self, name, text):
        text = re.sub(r"0\.0\.0\.0|(?<=[/@])(s3|postgres)(?=:\d)", "127.0.0.1", text)
        text = re.sub(r"(?<=[:=])\d{4}\b", lambda port: str(self.ports[int(port[0])]), text)
        return re.sub(r"(^|(?<==))/data$", lambda _: str(self.folder / name), text)


def _free_ports():
    """SeaweedFS also takes each port plus 10,000. Both lie below those of `free_port`."""
    for port in range(10_000 + os.getpid() % 500 * 20, 22_000):
        with suppress(OSError):
            with socket.socket() as first, socket.socket() as second:
                first.bind(("127.0.0.1", port))
                second.bind(("127.0.0.1", port + 10_000))
            yield port
