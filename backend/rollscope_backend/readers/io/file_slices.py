"""Cutting a large file of lines into slices, which several processes can read at once."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rollscope.reading import Line, Problem
from rollscope_backend.readers.io.file_tree import Tree, TreeFile
from rollscope_backend.readers.io.json_splitter import layout_of, split_lines

_SLICE_BYTES = 5_000_000


@dataclass(frozen=True)
class Slice:
    offset: int
    first_line: int
    last_line: int | None
    """None for the last slice, which goes on to wherever the file ends by then."""


def slices_of(file: TreeFile) -> Iterator[Slice]:
    """Yields nothing for a file that is small, compressed, not UTF-8, or not JSON lines."""
    if file.is_binary or file.has_cr_line_ends or layout_of(file.head) != "lines":
        return
    with file.open() as stream:
        size = file.path.stat().st_size
        if not stream.seekable() or size < 2 * _SLICE_BYTES:
            return
        offset, line = stream.tell(), 1
        while size - stream.tell() > 1.5 * _SLICE_BYTES and (chunk := stream.read(_SLICE_BYTES)):
            if count := chunk.count(b"\n"):
                yield Slice(offset, line, line + count - 1)
                offset, line = stream.tell() - len(chunk) + chunk.rindex(b"\n") + 1, line + count
        yield Slice(offset, line, None)


class FileSlice(TreeFile):
    """A file whose records are those of one slice. Its head and sample are the whole file's."""

    def __init__(self, tree: Tree, name: str, part: Slice) -> None:
        super().__init__(tree, name)
        self._part = part

    @cached_property
    def sample(self) -> list[dict[str, Any]]:
        return self._tree.file(self.name).sample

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
