"""System programs that tests start themselves, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.paths import ROOT


def missing(what, install):
    """A developer may lack a program. CI may not."""
    message = f"{what} is not installed. Install it with: {install}"
    if os.environ.get("CI") == "true":
        pytest.fail(message, pytrace=False)
    pytest.skip(message)


def program(*names, install, folders=()):
    path = os.pathsep.join([os.environ.get("PATH", ""), *map(str, folders)])
    found = (shutil.which(name, path=path) for name in names)
    return next(filter(None, found), None) or missing(names[0], install)


def conda_program(name):
    install = "micromamba create -y -p .tools -c conda-forge seaweedfs docker-compose"
    return program(name, install=install, folders=[ROOT / ".tools" / "bin"])


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class PostgreSQL:
    """A new server in an empty folder. `url` has no database name."""

    def __init__(self, folder, port=None, owner="rollscope", password=None):
        self.folder, self._port = folder, port or free_port()
        self.url = f"postgresql://{owner}@127.0.0.1:{self._port}"
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(folder, self._user)
        access = ["-A", "trust"]
        if password:
            Path(folder, "password").write_text(password)
            access = ["-A", "scram-sha-256", "--pwfile", f"{folder}/password"]
        small = ["--no-locale", "--no-sync", "--wal-segsize=1"]
        self._run("initdb", "-U", owner, *access, "-E", "UTF8", *small)

    def start(self):
        options = f"-h 127.0.0.1 -p {self._port} -k {self.folder} -c fsync=off"
        self._run("pg_ctl", "start", "-w", "-l", f"{self.folder}/log", "-o", options)

    def stop(self, mode="immediate"):
        """`immediate` is a crash: the next start recovers from the log. It may be down already."""
        self._run("pg_ctl", "stop", "-w", "-m", mode, check=False)

    def _run(self, name, *arguments, check=True):
        command = [postgresql_programs() / name, "-D", f"{self.folder}/data", *arguments]
        options = {"user": self._user, "cwd": self.folder, "stdout": subprocess.DEVNULL}
        subprocess.run(command, check=check, **options)


def postgresql_programs():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    initdb = program("initdb", install="apt-get install postgresql", folders=debian)
    return Path(initdb).resolve().parent


@contextmanager
def postgresql(port=None, owner="rollscope", password=None):
    """Yields the URL of a new server, without a database name."""
    # pytest's folders are closed to other users.
    with tempfile.TemporaryDirectory(prefix="rollscope-pg-") as folder:
        server = PostgreSQL(folder, port, owner, password)
        server.start()
        try:
            yield server.url
        finally:
            server.stop()
