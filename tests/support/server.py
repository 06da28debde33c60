"""The `rollscope` program, run as a user runs it."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from tests.support.programs import free_port

ROLLSCOPE = str(Path(sys.executable).with_name("rollscope"))


def environment(data, **settings):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("ROLLSCOPE_")}
    ours = {f"ROLLSCOPE_{name.upper()}": str(value) for name, value in settings.items() if value}
    # PyAV spares each server the seconds that torch takes to load.
    return {**inherited, "ROLLSCOPE_DATA": str(data), "ROLLSCOPE_VIDEO_ENGINE": "pyav", **ours}


@contextmanager
def serving(data, *arguments, command="serve", port=None, program=ROLLSCOPE, cwd=None, **settings):
    """Yields the address of a running server. Its output goes to `server.log` beside `data`."""
    port = port or free_port()
    url, log = f"http://127.0.0.1:{port}", Path(data).with_name("server.log")
    with log.open("ab") as output:
        process = subprocess.Popen(
            [program, command, "--port", str(port), "--no-browser", *map(str, arguments)],
            cwd=cwd,
            env=environment(data, **settings),
            stdout=output,
            stderr=output,
        )
    try:
        _wait_until_healthy(url, process, log)
        yield url
    finally:
        process.send_signal(signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            process.wait(15)
        process.kill()
        process.wait()


def _wait_until_healthy(url, process, log):
    deadline = time.monotonic() + 180
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.HTTPError):
            if httpx.get(f"{url}/api/v1/health", trust_env=False).is_success:
                return
        time.sleep(0.1)
    raise AssertionError(f"The server did not start:\n{log.read_text()}")


def eventually(look, expected):
    """For what another process does in its own time."""
    deadline = time.monotonic() + 90
    while (found := look()) != expected and time.monotonic() < deadline:
        time.sleep(0.05)
    assert found == expected
