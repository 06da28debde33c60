"""Cutting a stream into lines or JSON records, in bounded memory and without parsing them."""

import re
from collections.abc import Iterator
from typing import IO, Literal

from rollscope import wire
from rollscope.reading import Line, Problem
from rollscope_backend.settings import MB, Settings

Layout = Literal["lines", "array", "objects"]

_CHUNK = 1 << 20
_ARRAY = re.compile(rb"\s*\[\s*(\{|\]\s*$)")
# An indented object opens with a brace alone on its line, and a member follows.
_INDENTED = re.compile(rb'\s*\{[ \t]*\r?\n\s*"')
_STRING = rb'"(?:[^"\\\n]++|\\.)*+"'
_TO_BRACKET = re.compile(rb'(?:[^"{}\[\]]++|' + _STRING + rb")*+")
_GAP = re.compile(rb"[\s,]*+")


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


def split_lines(stream: IO[bytes], settings: Settings) -> Iterator[Line | Problem]:
    """Split on the newline byte only: U+2028 and U+0085 occur raw inside strings."""
    limit = int(settings.max_record_mb * MB)
    number = 0
    while raw := stream.readline(limit + 1):
        number += 1
        if len(raw) > limit and not raw.endswith(b"\n"):
            yield Problem(str(settings.past_limit("the line", "max_record_mb")), number)
            while raw and not raw.endswith(b"\n"):
                raw = stream.readline(_CHUNK)
        elif raw := raw.strip():
            yield Line(number, raw)


def split_values(stream: IO[bytes], settings: Settings) -> Iterator[Line | Problem]:
    """The objects of JSON arrays, or objects that span lines, each with the line it starts on."""
    limit = int(settings.max_record_mb * MB)
    buffer = bytearray()
    line = 1
    in_array = False

    def refill() -> bool:
        chunk = stream.read(max(_CHUNK, len(buffer) // 2))
        buffer.extend(chunk)
        return bool(chunk)

    def take(size: int) -> Line:
        nonlocal line
        taken = Line(line, bytes(buffer[:size]))
        del buffer[:size]
        line += taken.raw.count(b"\n")
        return taken

    while buffer or refill():
        if gap := _match_end(_GAP, buffer, 0):
            take(gap)
        elif buffer.startswith(b"]" if in_array else b"["):
            in_array = not in_array
            take(1)
        else:
            end, depth = _scan(buffer, 0, 0)
            while depth and len(buffer) <= limit and buffer.find(b"\n", end) < 0 and refill():
                end, depth = _scan(buffer, end, depth)
            if (len(buffer) if depth else end) > limit:
                refusal = settings.past_limit("the record", "max_record_mb")
                yield Problem(f"{refusal} The rest of the file was not read.", line)
                return
            # A broken record is passed on as it is, for the parser to name the fault.
            yield take(end if end and not depth else _next_record(buffer))
    if in_array:
        yield Problem("the JSON array is never closed, so the file may be cut off", line)


def _scan(buffer: bytearray, at: int, depth: int) -> tuple[int, int]:
    """Advance to the end of an object. A depth above 0 means that data or sense ran out first."""
    if at == 0 and not buffer.startswith((b"{", b"[")):
        return 0, 0
    while True:
        at = _match_end(_TO_BRACKET, buffer, at)
        if at == len(buffer) or buffer[at] == ord('"'):
            return at, depth
        depth += 1 if buffer[at] in b"{[" else -1
        at += 1
        if depth == 0:
            return at, 0


def _next_record(buffer: bytearray) -> int:
    """Where to go on after a broken record: at the next line that opens one like it."""
    inner = re.match(rb"\{[ \t]*(\r?\n[ \t]*)\"", buffer)
    opening = rb"\{[ \t]*" + re.escape(bytes(inner[1])) + b'"' if inner else rb"\{"
    found = re.compile(rb"\n[ \t]*(?=" + opening + rb")").search(buffer)
    return found.end() if found else len(buffer)


def _match_end(pattern: re.Pattern[bytes], buffer: bytearray, at: int) -> int:
    found = pattern.match(buffer, at)
    return found.end() if found else at
