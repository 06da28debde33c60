"""System programs that tests start themselves, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest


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
    return program(name, install=install, folders=[Path(__file__).parents[1] / ".tools" / "bin"])


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def postgresql(port=None, owner="rollscope", password=None):
    """Yields the URL of a new server, without a database name."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    initdb = Path(program("initdb", install="apt-get install postgresql", folders=debian))
    # PostgreSQL refuses to run as root, and pytest's folders are closed to other users.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="rollscope-pg-") as folder:
        if user:
            shutil.chown(folder, user)

        def run(name, *arguments):
            command = [initdb.resolve().with_name(name), "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        port = port or free_port()
        options = f"-h 127.0.0.1 -p {port} -k {folder} -c fsync=off"
        access = ["-A", "trust"]
        if password:
            Path(folder, "password").write_text(password)
            access = ["-A", "scram-sha-256", "--pwfile", f"{folder}/password"]
        run("initdb", "-U", owner, *access, "-E", "UTF8", "--no-locale", "--no-sync")
        run("pg_ctl", "start", "-w", "-l", f"{folder}/log", "-o", options)
        try:
            yield f"postgresql://{owner}@127.0.0.1:{port}"
        finally:
            run("pg_ctl", "stop", "-w", "-m", "immediate")
