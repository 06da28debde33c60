"""Groups and tasks for sources that give no ids: by position in the file, or by prompt."""

import json
from typing import Any

import xxhash

from rollscope.reading import Entry

__all__ = ["SAME_PROMPT_RULE", "GroupsByPosition", "by_size", "prompt_hash"]

SAME_PROMPT_RULE = "same prompt within a step; two groups that share a prompt cannot be told apart"
"""For `Episode.inferred["group"]`, where the group is the `prompt_hash`."""


class GroupsByPosition:
    """Groups the consecutive records of one file.

    A group ends when it has `size` records, if that is given, or when the key changes. `rule` is
    recorded on each episode, to say how its group was inferred.
    """

    def __init__(self, size: int | None, rule: str) -> None:
        self._size = size
        self._rule = rule
        self._number = 0
        self._filled = 0
        self._key: str | None = None

    def assign(self, entry: Entry, key: str | None = None) -> None:
        """Put the entry in the current group, or start one if that is full or has another key."""
        if key is not None and self._key not in (None, key):
            self.end_group()
        self.skip()
        self._key = key
        entry.episode.group = f"block {self._number}"
        entry.episode.inferred["group"] = entry.grouping = self._rule
        entry.local_group = True

    def skip(self) -> None:
        """Count a record that could not be read, or every later group would be off by one."""
        if self._filled == self._size:
            self.end_group()
        self._filled += 1

    def end_group(self) -> None:
        """End the current group, so that the next record starts another."""
        if self._filled:
            self._number += 1
        self._filled, self._key = 0, None


def by_size(size: int | None) -> GroupsByPosition | None:
    """Return the grouping that `ImportOptions.group_size` asks for, or None if it is not set."""
    rule = f"blocks of {size} consecutive records, as --group-size says"
    return GroupsByPosition(size, rule) if size else None


def prompt_hash(prompt: Any) -> str:
    """Hash a prompt, as text or any JSON value, to use as a task or a group."""
    text = prompt if isinstance(prompt, str) else json.dumps(prompt, sort_keys=True)
    return xxhash.xxh3_64_hexdigest(text.encode("utf-8", "surrogatepass"))
