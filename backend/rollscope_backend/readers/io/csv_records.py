"""CSV and TSV as spreadsheets and data frames write them. Every cell stays text."""

import csv
import io
import itertools
import json
import re
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import IO

from rollscope.errors import BadInputError, RollscopeError
from rollscope.reading import File, Problem, Record
from rollscope_backend.readers.io.blank_lines import WHITESPACE, BlankLines
from rollscope_backend.readers.io.file_access import settings_of
from rollscope_backend.readers.io.file_tree import TreeFile
from rollscope_backend.readers.io.json_memory import fits_in_memory
from rollscope_backend.readers.io.streams import detect_encoding, with_universal_newlines
from rollscope_backend.readers.problems import limits_placed_at
from rollscope_backend.settings import MB, Settings

_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "vertical bars"}
_ROWS_TRIED = 40
_LONGEST_NAME = 100
# Excel on Windows saves CSV in the system's code page, with no byte order mark.
_CANDIDATES = ("utf-8", "cp1252")
_ENCODING_NAMES = {"cp1252": "Windows-1252", "utf-16": "UTF-16", "utf-32": "UTF-32"}
_NUMBER = re.compile(r"[-+]?[0-9.,]+")

csv.field_size_limit(2**31 - 1)  # The limit on a record applies instead.


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    names: tuple[str, ...]
    header_line: int
    """The header's last line."""
    encoding: str | None
    """None while only ASCII has been seen."""
    is_spaced: bool
    """A space follows each delimiter, and is no part of the cell."""

    def __str__(self) -> str:
        name = _ENCODING_NAMES.get(self.encoding or "")
        encoding = f", in {name}" if name else ""
        return (
            f"a table separated by {_DELIMITERS[self.delimiter]}, "
            f"with its header on line {self.header_line}{encoding}"
        )


def csv_columns(file: File) -> list[str]:
    """Return the names in a CSV or TSV file's header, or an empty list if it has none.

    Other text can look like a table, so check for the names that you expect.
    """
    dialect = dialect_of(file)
    return list(dialect.names) if dialect else []


def csv_records(file: File) -> Iterator[Record | Problem]:
    """Yield each row of a CSV or TSV file, with every cell as text. Its `raw` is the row as JSON.

    The delimiter, the header and the encoding are detected. Raises BadInputError for no header.
    """
    if (dialect := dialect_of(file)) is None:
        raise BadInputError("it is not a CSV or TSV table with a header")
    dialect = replace(dialect, encoding=dialect.encoding or find_encoding(file))
    yield from delimited_records(file, dialect, settings_of(file))


def dialect_of(file: File) -> Dialect | None:
    """Pick the delimiter that gives the most rows as wide as the header. None if not a table."""
    head = file.head
    if b"\0" in head[:64].partition(b"\n")[0] or re.match(rb'\s*(\{|\[\s*[\[{"])', head):
        return None
    if isinstance(file, TreeFile) and file.encoding in _ENCODING_NAMES:
        encoding: str | None = file.encoding
    else:
        # The last line may stop in the middle of a character.
        encoding = _encoding_of_first(head.splitlines(keepends=True)[:-1])
    text = head.decode("cp1252" if encoding == "cp1252" else "utf-8", "replace")
    best, most = None, (0, 0)
    for delimiter in _DELIMITERS:
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter)
        rows = [(reader.line_num, row) for row in itertools.islice(reader, _ROWS_TRIED)]
        rows = [(line, row) for line, row in rows if sum(bool(c.strip()) for c in row) > 1]
        widths = Counter(len(row) for _, row in rows)
        for line, row in rows:
            names = [cell.strip() for cell in row]
            fit = widths[len(row)], len(row)
            if _is_header(names) and fit > most:
                is_spaced = all(cell.startswith(" ") for cell in row[1:])
                best, most = Dialect(delimiter, _distinct(names), line, encoding, is_spaced), fit
    return best


def find_encoding(file: File) -> str | None:
    """The encoding of a table's first line that is not ASCII, however far in that is."""
    blank_lines = BlankLines(settings_of(file), WHITESPACE + "".join(_DELIMITERS).encode())
    # Reading the rows reports a file that is damaged or too large.
    with suppress(RollscopeError), file.open() as stream:
        while chunk := stream.read(MB):
            if blank_lines.is_blank(chunk):
                blank_lines.count(len(chunk))
            elif not chunk.isascii():
                return _encoding_of_first((chunk + stream.readline(MB)).splitlines(keepends=True))
    return None


def delimited_records(
    file: File, dialect: Dialect, settings: Settings
) -> Iterator[Record | Problem]:
    """A row that does not fit the header is a problem, since its cells may have shifted."""
    width = len(dialect.names)
    stream = with_universal_newlines(file.open())
    lines = _Lines(stream, dialect.delimiter, settings)
    with stream, limits_placed_at(lambda: lines.number + 1):
        while lines.number < dialect.header_line and next(lines, None):
            pass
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
            try:
                row = _decoded(row, dialect.encoding)
            except UnicodeDecodeError as error:
                byte = error.object[error.start]
                yield Problem(
                    f"byte 0x{byte:02X} is not UTF-8 text. Save the file as UTF-8.", start
                )
                continue
            names = [cell.strip().lstrip("\ufeff") for cell in row]
            if not any(names) or (
                names[-1] == dialect.names[-1] and _distinct(names) == dialect.names
            ):
                continue  # Concatenated files repeat their header and byte order mark.
            if len(row) < width or any(names[width:]):
                yield Problem(f"the row has {len(row)} cells, but the header has {width}", start)
                continue
            if lines.size > MB and not all(_fits(cell, settings) for cell in names):
                yield Problem(str(settings.past_record_memory("the row")), start)
                continue
            cells = dict(zip(dialect.names, row, strict=False))
            yield Record(start, json.dumps(cells, ensure_ascii=False).encode(), cells)


def _fits(cell: str, settings: Settings) -> bool:
    return not cell.startswith(("[", "{")) or fits_in_memory(cell.encode(), settings)


class _TooLongError(Exception):
    pass


class _Lines:
    """Remembers a row's lines, so that a quote left open does not swallow the rows after it."""

    def __init__(self, stream: IO[bytes], delimiter: str, settings: Settings) -> None:
        self._stream, self._limit = stream, int(settings.max_record_mb * MB)
        self._blank_lines = BlankLines(settings, WHITESPACE + delimiter.encode())
        # Each item is one line or a run of blank ones, with the number of lines in it.
        self._again: deque[tuple[bytes, int]] = deque()
        self._row: list[tuple[bytes, int]] = []
        self.number = self.size = 0

    def begin_row(self) -> int:
        """Pass over blank lines, and return the number of the row's first line."""
        self._row, self.size = [], 0
        text, count = self._take()
        while text.endswith(b"\n") and self._blank_lines.is_blank(text):
            self.number += count
            text, count = self._take()
        self._again.appendleft((text, count))
        return self.number + 1

    def retry_after_first(self) -> None:
        self._again.extendleft(reversed(self._row[1:]))
        self.number -= sum(count for _, count in self._row[1:])

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        text, count = taken = self._take()
        if not text:
            raise StopIteration
        self.number += count
        self.size += len(text)
        if self.size > self._limit:
            while text and not text.endswith(b"\n"):
                text = self._stream.readline(MB)
                self._blank_lines.count(len(text) if text.isspace() else 0)
            raise _TooLongError
        self._row.append(taken)
        # Latin-1 carries the bytes to `_decoded`, so that a damaged one costs only its row.
        return text.decode("latin-1")

    def _take(self) -> tuple[bytes, int]:
        if self._again:
            return self._again.popleft()
        line = self._stream.readline(self._limit + 1)
        if not self._blank_lines.is_blank(line):
            return line, 1
        more, count = self._blank_lines.take_after(line, self.number + 1, self._stream)
        return line + more, 1 + count


def _encoding_of_first(lines: list[bytes]) -> str | None:
    found = (detect_encoding(one, _CANDIDATES) for one in lines if not one.isascii())
    return next(filter(None, found), None)


def _decoded(row: list[str], encoding: str | None) -> list[str]:
    if all(map(str.isascii, row)):
        return row
    cells = [cell.encode("latin-1") for cell in row]
    # A script may have appended UTF-8 to what Excel saved, so such a table is judged row by row.
    if encoding in (None, "cp1252"):
        encoding = detect_encoding(b",".join(cells) + b"\n", _CANDIDATES) or encoding
    return [cell.decode("cp1252" if encoding == "cp1252" else "utf-8") for cell in cells]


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
