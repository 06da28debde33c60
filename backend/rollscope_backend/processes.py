"""Starting and supervising child processes."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from rollscope.errors import UnavailableError
from rollscope_backend.settings import Settings


class ProcessDiedError(UnavailableError):
    """It ended without an answer, as when it is killed for lack of memory."""


def python(*arguments: str) -> list[str]:
    """The command for this interpreter. -P keeps the user's working folder off the module path."""
    return [sys.executable, "-P", *arguments]


def lower_priority() -> None:
    """Lower this process's CPU priority, so that background work does not slow the pages."""
    if hasattr(os, "nice"):
        os.nice(5)


def take_standard_output() -> IO[bytes]:
    """Reserve stdout for replies to the parent. What a library prints goes to stderr."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    return answers


@contextmanager
def supervised(settings: Settings, module: str, *arguments: str) -> Iterator[None]:
    """Keep a module running for as long as the block, and start it again if it dies."""
    environment = os.environ | {
        f"ROLLSCOPE_{name.upper()}": "" if value is None else str(value) for name, value in settings
    }

    def start() -> subprocess.Popen[bytes]:
        command = python("-m", module, *arguments)
        return subprocess.Popen(command, stdin=subprocess.PIPE, env=environment)

    process = start()
    stopping = threading.Event()

    def supervise() -> None:
        nonlocal process
        while not stopping.wait(1):
            if process.poll() is not None:
                process.communicate()
                process = start()

    supervisor = threading.Thread(target=supervise, daemon=True)
    supervisor.start()
    try:
        yield
    finally:
        stopping.set()
        supervisor.join()
        with process:
            process.terminate()  # One that is still loading would not notice its input closing.
            try:
                process.wait(2)
            except subprocess.TimeoutExpired:
                process.kill()


def stop_with_parent() -> None:
    """Standard input closes when the server stops, even if it was killed."""

    def wait() -> None:
        os.read(sys.stdin.fileno(), 1)
        os.kill(os.getpid(), signal.SIGTERM)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    threading.Thread(target=wait, daemon=True).start()
