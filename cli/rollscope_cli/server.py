"""Running the site: its port, its worker, and what it says as it starts."""

import asyncio
import logging
import os
import socket
import sys
import threading
import webbrowser
from collections.abc import Sequence
from contextlib import closing, nullcontext, suppress
from pathlib import Path

import uvicorn

from rollscope.errors import RollscopeError
from rollscope_app.front import create_front
from rollscope_backend.access.tokens import list_tokens
from rollscope_backend.api.app import create_api
from rollscope_backend.ingest.worker import worker_process
from rollscope_backend.media.expiry import keep_clearing
from rollscope_backend.media.studio import Studio
from rollscope_backend.opening import open_store
from rollscope_backend.processes.supervising import supervised
from rollscope_backend.settings import load_settings
from rollscope_cli.site import create_site, guarded
from rollscope_cli.terminal import say


def listen(host: str, port: int, *, auth: bool = False) -> socket.socket:
    """Take the port before any slow work, so that a clash is reported at once."""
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


def run_server(
    listener: socket.socket,
    *,
    open_browser: bool,
    auth: bool = False,
    worker: bool = True,
    follow: Sequence[Path] = (),
) -> None:
    bound, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(bound, bound)
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    settings = load_settings()
    importer = worker_process(settings) if worker else nullcontext()
    following = supervised(settings, "rollscope_cli.following.process", *map(str, follow))
    with closing(open_store(settings)) as store, importer, following if follow else nullcontext():
        api = create_api(store, settings, auth=auth)
        config = uvicorn.Config(
            guarded(create_site(api, create_front(url)), api),
            log_level="warning",
            timeout_graceful_shutdown=1,
            # Longer than clients keep an idle connection, so they never reuse one that is closing.
            timeout_keep_alive=75,
        )
        logging.getLogger("uvicorn.error").addFilter(_is_not_a_stopped_request)
        say(f"Rollscope is at {url} (data in {settings.data}). Ctrl-C stops it.")
        if settings.public_url or bound != host:
            say(
                f"Others reach it at {settings.public_url or f'http://{socket.gethostname()}:{port}'}."
            )
        if auth and not list_tokens(store):
            say("Nobody can sign in yet. Make a token: rollscope token create NAME --role admin")
        if not worker:
            say("Uploads wait for `rollscope worker`.")
        threading.Thread(target=_name_engine, args=[api.state.studio], daemon=True).start()
        threading.Thread(target=keep_clearing, args=[store, settings], daemon=True).start()
        if open_browser and _has_screen():
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        with closing(api.state.studio), suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _name_engine(studio: Studio) -> None:
    try:
        say(f"Video engine: {studio.engine_in_words()}.")
    except RollscopeError as error:
        say(f"Video engine: none. {error}")


def _has_screen() -> bool:
    """Without one, `webbrowser` would start a text browser in the server's own terminal."""
    return sys.platform != "linux" or bool({"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys())


def _is_not_a_stopped_request(record: logging.LogRecord) -> bool:
    """Ctrl-C cancels the requests under way, which is no fault."""
    return not (record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError))
