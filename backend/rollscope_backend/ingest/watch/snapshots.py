"""Copies of growing text files that end with a whole line, and hold still while they are read."""

import os
from pathlib import Path
from typing import IO

from rollscope import wire
from rollscope_backend.readers.io.streams import detect_encoding, open_decoded
from rollscope_backend.settings import Settings

_CHUNK = 1 << 20


def is_plain_text(path: Path) -> bool:
    """Whether the file is uncompressed UTF-8, which can be cut after any newline byte."""
    try:
        with path.open("rb") as file:
            head = file.read(4096)
    except OSError:
        return False
    return b"\0" not in head and detect_encoding(head) in ("utf-8", "utf-8-sig")


def copy_whole_lines(path: Path, copy: Path, longest: int) -> bytes:
    """Copy a plain text file, and return the start of its last line if that was left out.

    A last line with no newline is copied only if it is complete JSON. Half a CSV row would be read
    as a row, and `reward=0.` as a reward.
    """
    with open_decoded(path, Settings()).content as source, copy.open("wb") as target:
        start, size = source.tell(), source.seek(0, os.SEEK_END)
        end = source.seek(max(start, _after_last_newline(source, size)))
        tail = source.read(min(size - end, longest))
        if size - end <= longest and _is_whole(tail):
            end, tail = size, b""
        source.seek(start)
        while chunk := source.read(min(_CHUNK, end - source.tell())):
            target.write(chunk)
    return tail.lstrip()[:16]


def _after_last_newline(source: IO[bytes], end: int) -> int:
    while end:
        start = source.seek(max(0, end - _CHUNK))
        if (found := source.read(end - start).rfind(b"\n")) >= 0:
            return start + found + 1
        end = start
    return 0


def _is_whole(tail: bytes) -> bool:
    tail = tail.strip()
    if not tail.strip(b"]}"):
        return True
    try:
        return isinstance(wire.parse(tail), dict | list)
    except (ValueError, RecursionError):
        return False
