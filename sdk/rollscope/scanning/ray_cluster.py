"""Joining a user's Ray cluster.

Rollscope never starts one. A head node asks cloud metadata services where it is, even with its
dashboard and usage statistics off, and nothing may be called outside unless the user set it up.
"""

import logging
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any
from urllib.parse import urlsplit

from rollscope.errors import InvalidRequestError, RollscopeError, UnavailableError

RETRIES = 10
"""How often Ray reruns a task whose node or worker was lost."""

_CONNECT_SECONDS = 5
_connecting = threading.Lock()


def connect(address: str) -> Any:
    """Return the `ray` module, connected. A process that already has a cluster keeps it."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        ray = import_module("ray")
    except ImportError:
        raise UnavailableError("This needs Ray. Run: pip install 'rollscope[ray]'") from None
    with _connecting:
        if not ray.is_initialized():
            _check_reachable(address)
            try:
                ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR)
            except Exception as error:
                raise UnavailableError(f"Ray at {address} cannot be joined: {error}") from None
    return ray


def cluster_cpus() -> int:
    return max(int(import_module("ray").cluster_resources().get("CPU", 1)), 1)


@contextmanager
def ray_errors() -> Iterator[None]:
    """Raise a task's failure as one of ours."""
    try:
        yield
    except import_module("ray.exceptions").RayError as error:
        if isinstance(cause := getattr(error, "cause", None), RollscopeError):
            raise cause from None
        last = (str(error).strip().splitlines() or [type(error).__name__])[-1]
        raise UnavailableError(
            f"A Ray task failed: {last} Every node needs the same Rollscope as this machine."
        ) from None


def _check_reachable(address: str) -> None:
    """Ray itself would keep trying for minutes."""
    if address == "auto":
        return
    try:
        url = urlsplit(address if "://" in address else f"//{address}")
        host, port = url.hostname, url.port
    except ValueError:
        host = port = None
    if not (host and port):
        raise InvalidRequestError(
            f"{address!r} is not the address of a running Ray cluster. Give HOST:PORT, or auto."
        )
    try:
        socket.create_connection((host, port), _CONNECT_SECONDS).close()
    except OSError as error:
        raise UnavailableError(f"No Ray cluster answers at {address} ({error}).") from None
