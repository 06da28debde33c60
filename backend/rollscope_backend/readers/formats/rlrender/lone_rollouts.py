"""Matching a `.pt` that was read alone to the same trajectory of its run.

Two checkpoints can give the very same rollout, so a run never matches another run.
"""

import re
from typing import Any

from rollscope import wire
from rollscope.reading import Entry
from rollscope_backend.readers.formats.rlrender.metadata import canonical
from rollscope_backend.readers.toolkit import paths

Keys = tuple[bytes, ...]


def number_of(name: str) -> str:
    """Return the trajectory's number as the file's name has it. Empty if it was renamed."""
    number = re.search(r"traj_([0-9]+)\.pt$", name)
    return number[1] if number else ""


def keys_alone(digest: str, name: str, env: int) -> tuple[Keys, Keys]:
    """Return its keys, and those that it seeks."""
    key = f"{digest}/{env}/{number_of(name)}".encode()
    return (b"alone/" + key,), (b"run/" + key,)


def keys_in_run(digest: str, index: int, env: int) -> tuple[Keys, Keys]:
    keys = [f"{digest}/{env}/{number}".encode() for number in (f"{index:03d}", "")]
    return tuple(b"run/" + key for key in keys), tuple(b"alone/" + key for key in keys)


def merge(stored: Entry, new: Entry) -> Entry | None:
    old, fresh = (wire.parse(entry.source).get("run") for entry in (stored, new))
    if old is not None and fresh is not None:
        # The stored one was a lone rollout until a run took its place, maybe this very run.
        is_same = stored.episode.info == new.episode.info and _is_same_run(old, fresh)
        return new if is_same else None
    lone, in_run = (stored, new) if old is None else (new, stored)
    step = paths.explicit_step_of(lone.file)
    known = {in_run.episode.train_step, paths.explicit_step_of(in_run.file)} - {None}
    return in_run if step is None or not known or step in known else None


def _is_same_run(one: dict[str, Any], other: dict[str, Any]) -> bool:
    """An asset folder without its sidecar has only the options."""
    if "torchrl_version" in one and "torchrl_version" in other:
        return canonical(one) == canonical(other)
    return canonical(one.get("config")) == canonical(other.get("config"))
