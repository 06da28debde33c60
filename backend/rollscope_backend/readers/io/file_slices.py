"""Cutting a large file of lines into slices, which several processes can read at once."""

import codecs
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import IO, Any

from rollscope import wire
from rollscope.reading import Line, Problem
from rollscope_backend.readers.io.file_tree import Tree, TreeFile
from rollscope_backend.readers.io.json_memory import fits_in_memory
from rollscope_backend.readers.io.json_splitter import layout_of, split_lines
from rollscope_backend.settings import MB, Settings

_SLICE_BYTES = 5_000_000
_SEARCH_BYTES = 1 << 16


@dataclass(frozen=True)
class Slice:
    offset: int
    first_line: int
    last_line: int | None
    """None for the last slice."""


def is_plain_lines(file: TreeFile) -> bool:
    """Tell whether the file is uncompressed UTF-8 lines, which can be read from any line on."""
    if file.is_binary or file.has_cr_line_ends or layout_of(file.head) != "lines":
        return False
    with file.open() as stream:
        return stream.seekable()


def slices_of(file: TreeFile, rest: Slice | None = None) -> Iterator[Slice]:
    """Cut the file, or the rest of it. Yields nothing if it is small or not plain lines."""
    if not is_plain_lines(file) or (rest is None and file.size < 2 * _SLICE_BYTES):
        return
    with file.open() as stream:
        offset, line = (stream.seek(rest.offset), rest.first_line) if rest else (stream.tell(), 1)
        while file.size - stream.tell() > 1.5 * _SLICE_BYTES and (
            chunk := stream.read(_SLICE_BYTES)
        ):
            if count := chunk.count(b"\n"):
                yield Slice(offset, line, line + count - 1)
                offset, line = stream.tell() - len(chunk) + chunk.rindex(b"\n") + 1, line + count
        yield Slice(offset, line, None)


def end_of_whole_lines(stream: IO[bytes], start: int, settings: Settings) -> tuple[int, bytes]:
    """Return where the whole lines from `start` on end, and the beginning of what is left.

    A last line with no newline counts only if it is complete JSON. Half a CSV row would be read as
    a row, and `reward=0.` as a reward.
    """
    longest = int(settings.max_record_mb * MB)
    end = size = stream.seek(0, os.SEEK_END)
    while end > start:
        stop, end = end, stream.seek(max(start, end - _SEARCH_BYTES))
        if (found := stream.read(stop - end).rfind(b"\n")) >= 0:
            end += found + 1
            break
    stream.seek(end)
    tail = stream.read(min(size - end, longest)).removeprefix(codecs.BOM_UTF8)
    can_parse = size - end <= longest and fits_in_memory(tail, settings)
    return (size, b"") if can_parse and _is_whole(tail) else (end, tail.lstrip()[:16])


def _is_whole(tail: bytes) -> bool:
    tail = tail.strip()
    if not tail.strip(b"]}"):
        return True
    try:
        return isinstance(wire.parse(tail), dict | list)
    except (ValueError, RecursionError):
        return False


class FileSlice(TreeFile):
    """A file whose records are those of one slice. Its head and sample are the whole file's."""

    def __init__(self, tree: Tree, name: str, part: Slice) -> None:
        super().__init__(tree, name)
        self._part = part

    @cached_property
    def whole(self) -> TreeFile:
        return self._tree.file(self.name)

    @cached_property
    def sample(self) -> list[dict[str, Any]]:
        return self.whole.sample

    @property
    def position(self) -> int:
        return max(super().position, self._part.offset)

    def pieces(self) -> Iterator[Line | Problem]:
        last = self._part.last_line
        with self.open() as stream:
            stream.seek(self._part.offset)
            for piece in split_lines(stream, self.settings, self._part.first_line):
                number = piece.number if isinstance(piece, Line) else piece.line or 0
                if last is not None and number > last:
                    return
                yield piece
                if number == last:
                    return
