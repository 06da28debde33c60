"""Binding the server's port."""

import os
import socket

from rollscope.errors import InvalidRequestError, UnavailableError
from rollscope.transport import is_loopback


def listen(host: str, port: int, *, auth: bool = False) -> socket.socket:
    """Bind the port before any slow work, so that a port in use is reported at once."""
    if not (auth or is_loopback(host)):
        raise InvalidRequestError(
            f"{host} is not a loopback address, so it needs --auth: without sign-in, anyone who "
            "could reach it could read and delete every run. Or forward the port instead: "
            f"ssh -L {port}:localhost:{port} HOST"
        )
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
        try:
            if os.name == "posix":
                listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            listener.bind((host, port))
            listener.listen(1024)
        except OSError:
            listener.close()
            raise
    except OSError as error:
        raise UnavailableError(
            f"Port {port} of {host} cannot be used ({error.strerror}). Choose another with --port."
        ) from None
    return listener
