"""The process in which `serve` follows its paths, so that parsing does not slow the API."""

import sys
import threading
from functools import partial
from pathlib import Path

from rollscope.errors import RollscopeError
from rollscope.reading import ImportOptions
from rollscope_backend.ingest.watch.follower import Follower, follow
from rollscope_backend.processes import lower_priority, stop_with_parent
from rollscope_backend.settings import load_settings
from rollscope_cli.connection import connect
from rollscope_cli.run_names import names_for
from rollscope_cli.terminal import say
from rollscope_cli.watch.output import WatchOutput
from rollscope_db.errors import OutageError


def main(paths: list[Path]) -> None:
    def name(index: int) -> str:
        return names_for(paths)[index]

    stop_with_parent()
    lower_priority()
    settings = load_settings()
    try:
        with connect(None) as client:
            followers = [
                Follower(
                    client,
                    settings,
                    [path],
                    partial(name, index),
                    ImportOptions(),
                    WatchOutput(as_json=False),
                )
                for index, path in enumerate(paths)
            ]
            follow(followers, settings)
    except OutageError as error:  # From opening the store. Another process will try again.
        sys.exit(str(error))
    except RollscopeError as error:
        say(f"Following has stopped. {error}")
    # Do not exit: the supervisor would restart this process, which would re-import deleted runs.
    threading.Event().wait()


if __name__ == "__main__":
    main(list(dict.fromkeys(map(Path, sys.argv[1:]))))
