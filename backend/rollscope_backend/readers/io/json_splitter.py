"""Cutting a stream into lines or JSON records, in bounded memory and without parsing them."""

import re
from collections.abc import Iterator
from functools import partial
from typing import IO, Literal

import numpy as np

from rollscope import wire
from rollscope.errors import RollscopeError
from rollscope.reading import Line, Problem
from rollscope_backend.readers.io.blank_lines import BlankLines
from rollscope_backend.readers.io.json_memory import fits_in_memory, without_escapes
from rollscope_backend.readers.io.streams import read_some
from rollscope_backend.readers.problems import limits_placed_at
from rollscope_backend.settings import MB, Settings

Layout = Literal["lines", "array", "objects"]

_CHUNK = 1 << 20
_ARRAY = re.compile(rb"\s*\[\s*(\{|\]\s*$)")
# An indented object opens with a brace alone on its line, and a member follows.
_INDENTED = re.compile(rb'\s*\{[ \t]*\r?\n\s*"')
_STRING = rb'"(?:[^"\\\n]++|\\.)*+"'
_TO_BRACKET = re.compile(rb'(?:[^"{}\[\]]++|' + _STRING + rb")*+")
_GAP = re.compile(rb"(?:[\s,]++|\xef\xbb\xbf)*+")
_SCALAR = re.compile(rb"(?:" + _STRING + rb"|[-+.\w]++)(?=\s*[,\]])")
_MEMBER_LINE = re.compile(rb'\{[ \t]*(\r?\n([ \t]*))"')
_ANY_OPENING = re.compile(rb"\n[ \t]*(?=\{)")
_LOOK_AHEAD = 256
# Past this many brackets, a record is scanned with numpy, a stretch at a time.
_MANY_BRACKETS = 2000
_STRETCH = 1 << 16
_DEPTH_CHANGES = bytes(1 if code in b"[{" else 255 if code in b"]}" else 0 for code in range(256))


def layout_of(head: bytes) -> Layout:
    """How a file's JSON records are arranged. Anything else counts as lines."""
    if _ARRAY.match(head):
        return "array"
    if _INDENTED.match(head):
        return "objects"
    first, _, rest = head.lstrip().partition(b"\n")
    if first.startswith(b"{") and rest.lstrip().startswith((b'"', b"{")) and rest[:1].isspace():
        try:
            wire.parse(first)
        except (ValueError, RecursionError):
            return "objects"
    return "lines"


def split_lines(stream: IO[bytes], settings: Settings, first: int = 1) -> Iterator[Line | Problem]:
    """Split on the newline byte only: U+2028 and U+0085 occur raw inside strings."""
    limit = int(settings.max_record_mb * MB)
    blank_lines = BlankLines(settings)
    number = first
    with limits_placed_at(lambda: number):
        while raw := stream.readline(limit + 1):
            if len(raw) > limit and not raw.endswith(b"\n"):
                yield Problem(str(settings.past_limit("the line", "max_record_mb")), number)
                while raw and not raw.endswith(b"\n"):
                    blank_lines.count(len(raw) if raw.isspace() else 0)
                    raw = stream.readline(_CHUNK)
            elif raw.isspace():
                number += blank_lines.take_after(raw, number, stream)[1]
            else:
                raw = raw.strip()
                yield _if_it_fits(Line(number, raw), settings)
            number += 1


def split_values(stream: IO[bytes], settings: Settings) -> Iterator[Line | Problem]:
    """The objects of JSON arrays, or objects that span lines, each with the line it starts on.

    A broken record is passed on as it is, for the parser to name the error.
    """
    window = _Window(stream)
    with limits_placed_at(lambda: window.line):
        yield from _values(window, settings)


def _if_it_fits(record: Line, settings: Settings) -> Line | Problem:
    if fits_in_memory(record.raw, settings):
        return record
    return Problem(str(settings.past_record_memory("the record")), record.number)


def _values(window: "_Window", settings: Settings) -> Iterator[Line | Problem]:
    limit = int(settings.max_record_mb * MB)
    blank_lines = BlankLines(settings)
    buffer = window.buffer
    in_array = False
    record_indent = None
    while buffer or window.refill():
        if len(buffer) < _LOOK_AHEAD and window.refill():
            continue
        if gap := _match_end(_GAP, buffer, 0):
            blank_lines.count(gap if gap >= _LOOK_AHEAD else 0)  # Less is indentation.
            _, newline, indent = window.take(gap).raw.rpartition(b"\n")
            record_indent = indent if newline else None
        elif buffer.startswith(b"]" if in_array else b"["):
            in_array, record_indent = not in_array, None
            window.take(1)
        elif in_array and (scalar := _match_end(_SCALAR, buffer, 0)):
            yield window.take(scalar)
        else:
            end, is_closed = _end_of_record(
                window, _next_record_pattern(buffer, record_indent), limit
            )
            if end > limit:
                too_large = settings.past_limit("the record", "max_record_mb")
                ends_here = not is_closed and end == len(buffer)
                rest = " The rest of the file was not read." if ends_here else ""
                yield Problem(f"{too_large}{rest}", window.take(end).number)
                if ends_here:
                    return
            else:
                yield _if_it_fits(window.take(end), settings)
            # A record that runs to the end of the file has been reported, closing bracket and all.
            in_array = in_array and (is_closed or bool(buffer))
    window.raise_failure()
    if in_array:
        yield Problem("the JSON array is never closed, so the file may be cut off", window.line)


class _Window:
    """The part of a stream that has been read but not yet passed on."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.buffer = bytearray()
        self.line = 1
        self._read = partial(read_some, stream)
        self._failure: RollscopeError | None = None

    def refill(self) -> bool:
        before = len(self.buffer)
        wanted = before + max(_CHUNK, before // 2)
        try:
            while not self._failure and (chunk := self._read(wanted - len(self.buffer))):
                self.buffer += chunk
        except RollscopeError as error:
            self._failure = error
        return len(self.buffer) > before

    def take(self, size: int) -> Line:
        with memoryview(self.buffer) as view:
            taken = Line(self.line, bytes(view[:size]))
        del self.buffer[:size]
        self.line += taken.raw.count(b"\n")
        return taken

    def raise_failure(self) -> None:
        if self._failure:
            raise self._failure


def _next_record_pattern(buffer: bytearray, record_indent: bytes | None) -> re.Pattern[bytes]:
    """A pattern for the start of the next record, which is indented like this one."""
    if (member := _MEMBER_LINE.match(buffer)) and member[2]:
        return re.compile(rb"(?s:.)(?=\{[ \t]*" + re.escape(bytes(member[1])) + b'")')
    if record_indent is None or not buffer.startswith(b"{"):
        return _ANY_OPENING
    return re.compile(rb"\n" + re.escape(record_indent) + rb"(?=\{)")


def _end_of_record(window: _Window, opening: re.Pattern[bytes], limit: int) -> tuple[int, bool]:
    """Where the record at the start of the window ends, and whether its brackets close there."""
    buffer = window.buffer
    end, depth = _scan(buffer, 0, 0)
    while depth and len(buffer) <= limit and buffer.find(b"\n", end) < 0 and window.refill():
        end, depth = _scan(buffer, end, depth)
    is_closed = bool(end and not depth)
    # A record that lost a brace is closed by its array's bracket, with its neighbours inside it.
    if is_closed and (buffer[0], buffer[end - 1]) in (tuple(b"{}"), tuple(b"[]")):
        return end, True
    while not (neighbour := opening.search(buffer)) and len(buffer) <= limit and window.refill():
        pass
    return (neighbour.end() if neighbour else len(buffer)), False


def _scan(buffer: bytearray, at: int, depth: int) -> tuple[int, int]:
    """Advance to the end of an object. A depth above 0 means that it is incomplete or broken."""
    if at == 0 and not buffer.startswith((b"{", b"[")):
        return 0, 0
    brackets = 0
    while True:
        if (brackets := brackets + 1) > _MANY_BRACKETS:
            start = at
            at, depth = _skip_stretch(buffer, at, depth)
            if at - start < _STRETCH // 8:
                brackets = 0
        at = _match_end(_TO_BRACKET, buffer, at)
        if at == len(buffer) or buffer[at] == ord('"'):
            return at, depth
        depth += 1 if buffer[at] in b"{[" else -1
        at += 1
        if depth == 0:
            return at, 0


def _skip_stretch(buffer: bytearray, at: int, depth: int) -> tuple[int, int]:
    """Advance, but stop short of the record's end, and of a string that is broken or unfinished."""
    written = bytes(buffer[at : at + _STRETCH])
    stretch = without_escapes(written)
    changes = np.frombuffer(stretch.translate(_DEPTH_CHANGES), np.int8)
    end = len(stretch)
    if b'"' in written:
        codes = np.frombuffer(stretch, np.uint8)
        in_string = np.logical_xor.accumulate(codes == ord('"'))
        changes = changes * ~in_string
        is_broken = in_string & (codes == ord("\n"))
        if is_broken.any():
            end = stretch.rindex(b'"', 0, int(is_broken.argmax()))
        elif in_string[-1]:
            end = stretch.rindex(b'"')
        # Outside a string, a backslash escapes nothing.
        is_stray = ~in_string & (np.frombuffer(written, np.uint8) == ord("\\"))
        if is_stray.any():
            end = min(end, int(is_stray.argmax()))
    depths = np.cumsum(changes[:end], dtype=np.int32)
    if end and depths.min() <= -depth:
        end = int((depths == -depth).argmax())
    return at + end, depth + (int(depths[end - 1]) if end else 0)


def _match_end(pattern: re.Pattern[bytes], buffer: bytearray, at: int) -> int:
    found = pattern.match(buffer, at)
    return found.end() if found else at
