"""`import --watch`."""

import signal
from collections.abc import Callable, Sequence
from pathlib import Path

from rollscope.imports import NewImport
from rollscope_backend.ingest.watch.follower import Follower, follow
from rollscope_backend.settings import load_settings
from rollscope_cli.connection import connect
from rollscope_cli.terminal import say
from rollscope_cli.watch.output import WatchOutput


def watch_paths(
    server: str | None,
    paths: Sequence[Path],
    run: str | Callable[[], str],
    request: NewImport,
    *,
    as_json: bool,
) -> int:
    """Follow the paths until Ctrl-C or a scheduler's SIGTERM, and return the exit status."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    settings, output = load_settings(), WatchOutput(as_json=as_json)
    try:
        with connect(server, to_import=True) as client:
            client.imports()  # Report a wrong URL or token now, not at the first file.
            mode = {"replace": request.replace, "reset_options": request.reset_options}
            follower = Follower(client, settings, paths, run, request.options, output, **mode)
            follow([follower], settings)
    except KeyboardInterrupt:
        say("Stopped. Run the same command to resume.")
        return 0
    return 1
