"""Copies of growing text files that end with a whole line, and hold still while they are read."""

import codecs
import os
from pathlib import Path
from typing import IO

from rollscope import wire

_CHUNK = 1 << 20


def is_plain_text(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            head = file.read(4096)
        codecs.getincrementaldecoder("utf-8")().decode(head)
    except (OSError, UnicodeDecodeError):
        return False
    return b"\0" not in head


def copy_whole_lines(path: Path, copy: Path, longest: int) -> bytes:
    """Returns the start of the last line if that was left out. Half a CSV row would be read as
    a row, and `reward=0.` as a reward, so only JSON can show that it is whole without a newline."""
    with path.open("rb") as source, copy.open("wb") as target:
        size = source.seek(0, os.SEEK_END)
        end = source.seek(_after_last_newline(source, size))
        tail = source.read(min(size - end, longest))
        if size - end <= longest and _is_whole(tail):
            end, tail = size, b""
        source.seek(0)
        while chunk := source.read(min(_CHUNK, end - source.tell())):
            target.write(chunk)
    return tail.removeprefix(codecs.BOM_UTF8).lstrip()[:16]


def _after_last_newline(source: IO[bytes], end: int) -> int:
    while end:
        start = source.seek(max(0, end - _CHUNK))
        if (found := source.read(end - start).rfind(b"\n")) >= 0:
            return start + found + 1
        end = start
    return 0


def _is_whole(tail: bytes) -> bool:
    tail = tail.removeprefix(codecs.BOM_UTF8).strip()
    if not tail.strip(b"]}"):
        return True
    try:
        return isinstance(wire.parse(tail), dict | list)
    except (ValueError, RecursionError):
        return False
