"""Groups and tasks for sources that give no ids: by position in the file, or by prompt."""

import json
from typing import Any

import xxhash

from rollscope.reading import Entry

GROUP_RULE = "same prompt within a step; two groups that share a prompt cannot be told apart"


class Blocks:
    """Numbers blocks of consecutive records. A block ends when it is full or its key changes."""

    def __init__(self, size: int | None, rule: str) -> None:
        self._size = size
        self._rule = rule
        self._number = 0
        self._filled = 0
        self._key: str | None = None

    def place(self, entry: Entry, key: str | None = None) -> None:
        if key is not None and self._key not in (None, key):
            self.end()
        self.hold_place()
        self._key = key
        entry.episode.group = f"block {self._number}"
        entry.episode.inferred["group"] = entry.grouping = self._rule
        entry.local_group = True

    def hold_place(self) -> None:
        """Count a record that could not be read, or every later block would be off by one."""
        if self._filled == self._size:
            self.end()
        self._filled += 1

    def end(self) -> None:
        if self._filled:
            self._number += 1
        self._filled, self._key = 0, None


def by_size(size: int | None) -> Blocks | None:
    """None unless the user gave a size."""
    rule = f"blocks of {size} consecutive records, as --group-size says"
    return Blocks(size, rule) if size else None


def digest(prompt: Any) -> str:
    text = prompt if isinstance(prompt, str) else json.dumps(prompt, sort_keys=True)
    return xxhash.xxh3_64_hexdigest(text.encode("utf-8", "surrogatepass"))
