"""A render's name begins with the runs that it shows, so that it can go when one of them does."""

import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from rollscope.errors import UnavailableError
from rollscope_backend.settings import Settings
from rollscope_db.runs import list_runs
from rollscope_db.store import Store

_RUNS_NAMED = 18  # As many as a file's name has room for.
_PAUSE_SECONDS = 60


def render_folder(settings: Settings) -> Path:
    return settings.data / "rendered"


def name_within(run_keys: Iterable[str], name: str) -> str:
    return "-".join([*sorted(set(run_keys))[:_RUNS_NAMED], name])


def clear_deleted_runs(store: Store, settings: Settings) -> None:
    # Before the runs, which exist before their renders.
    if paths := list(render_folder(settings).glob("*-*")):
        with store.reading() as connection:
            alive = {run.key for run in list_runs(connection)}
        for path in paths:
            if not alive.issuperset(path.name.split("-")[:-1]):
                with suppress(OSError):
                    path.unlink()


def keep_clearing(store: Store, settings: Settings) -> None:
    """For runs that are deleted on another machine."""
    while True:
        with suppress(UnavailableError, OSError):
            clear_deleted_runs(store, settings)
        time.sleep(_PAUSE_SECONDS)
