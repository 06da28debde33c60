"""CSV and TSV as spreadsheets and data frames write them. Every cell stays text."""

import csv
import io
import itertools
import json
import re
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

from rollscope.reading import File, Problem, Record
from rollscope_backend.settings import MB, Settings

_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_ROWS_TRIED = 40
_LONGEST_NAME = 100
_NOT_UTF8 = re.compile("[\udc80-\udcff]")
_NUMBER = re.compile(r"[-+]?[0-9.,]+")

csv.field_size_limit(2**31 - 1)  # The limit on a record applies instead.


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    names: tuple[str, ...]
    header_line: int
    """The header's last line."""
    is_utf8: bool
    is_spaced: bool
    """A space follows each delimiter, and is no part of the cell."""

    def __str__(self) -> str:
        encoding = "" if self.is_utf8 else ", in Windows-1252"
        return (
            f"a table divided by {_DELIMITERS[self.delimiter]}, "
            f"with its header on line {self.header_line}{encoding}"
        )


def dialect_of(head: bytes) -> Dialect | None:
    """The delimiter that gives the most rows as wide as a header. None for other text."""
    text = head.decode("utf-8", "surrogateescape")
    if "\0" in text[:64].partition("\n")[0] or re.match(r'\s*(\{|\[\s*[\[{"])', text):
        return None
    is_utf8 = not _NOT_UTF8.search(text[:-3])
    best, most = None, (0, 0)
    for delimiter in _DELIMITERS:
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter)
        rows = [(reader.line_num, row) for row in itertools.islice(reader, _ROWS_TRIED)]
        rows = [(line, row) for line, row in rows if sum(bool(c.strip()) for c in row) > 1]
        widths = Counter(len(row) for _, row in rows)
        for line, row in rows:
            names = [_repaired(cell).strip() for cell in row]
            fit = widths[len(row)], len(row)
            if _is_header(names) and fit > most:
                is_spaced = all(cell.startswith(" ") for cell in row[1:])
                best, most = Dialect(delimiter, _distinct(names), line, is_utf8, is_spaced), fit
    return best


def delimited_records(
    file: File, dialect: Dialect, settings: Settings
) -> Iterator[Record | Problem]:
    """A row that does not fit the header is a problem, since its cells may have shifted."""
    width = len(dialect.names)
    with io.TextIOWrapper(file.open(), "utf-8", "surrogateescape") as text:
        lines = _Lines(text, int(settings.max_record_mb * MB))
        for _ in range(dialect.header_line):
            next(lines, None)
        while True:
            start = lines.begin_row()
            try:
                row = next(
                    csv.reader(
                        lines,
                        delimiter=dialect.delimiter,
                        skipinitialspace=dialect.is_spaced,
                        strict=True,
                    ),
                    None,
                )
            except _TooLongError:
                yield Problem(str(settings.past_limit("the row", "max_record_mb")), start)
                continue
            except csv.Error:
                yield Problem(
                    "a quoted cell is cut off, or holds a quote that is not doubled", start
                )
                lines.retry_after_first()
                continue
            if row is None:
                return
            names = [cell.strip().lstrip("\ufeff") for cell in row]
            if not any(names) or (
                names[-1] == dialect.names[-1] and _distinct(names) == dialect.names
            ):
                continue  # Files that were joined repeat their header.
            if len(row) < width or any(names[width:]):
                yield Problem(f"the row has {len(row)} cells, but the header has {width}", start)
                continue
            cells = dict(zip(dialect.names, row, strict=False))
            yield Record(start, json.dumps(cells, ensure_ascii=False).encode(), cells)


class _TooLongError(Exception):
    pass


class _Lines:
    """Remembers a row's lines, so that a quote left open does not swallow the rows after it."""

    def __init__(self, text: IO[str], limit: int) -> None:
        self._text, self._limit = text, limit
        self._again: deque[str] = deque()
        self._row: list[str] = []
        self._number = self._size = 0

    def begin_row(self) -> int:
        self._row, self._size = [], 0
        return self._number + 1

    def retry_after_first(self) -> None:
        self._again.extendleft(reversed(self._row[1:]))
        self._number -= len(self._row[1:])

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        line = self._again.popleft() if self._again else self._text.readline(self._limit + 1)
        if not line:
            raise StopIteration
        self._number += 1
        self._size += len(line)
        if self._size > self._limit:
            while line and not line.endswith("\n"):
                line = self._text.readline(MB)
            raise _TooLongError
        self._row.append(line)
        return _repaired(line)


def _repaired(text: str) -> str:
    """Excel on Windows saves CSV in the system's code page."""
    if text.isascii() or not _NOT_UTF8.search(text):
        return text
    raw = text.encode("utf-8", "surrogateescape")
    return raw.decode("cp1252", "replace")


def _is_header(names: list[str]) -> bool:
    named = [name for name in names if name]
    return (
        2 * len(named) > len(names)
        and not names[0].startswith("# ")
        and not any(len(name) > _LONGEST_NAME or _NUMBER.fullmatch(name) for name in named)
    )


def _distinct(names: list[str]) -> tuple[str, ...]:
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        seen[name] += 1
        distinct.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return tuple(distinct)
