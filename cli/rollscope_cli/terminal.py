"""Writing to a terminal. Data goes to standard output; messages and progress to standard error."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from rollscope import wire
from rollscope.service import Progress

Cell = str | int | float | bool | None

# An escape sequence in a rollout must not get to drive the terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_WIDEST_CELL = 60


def harmless(text: str) -> str:
    text = wire.printable(text).replace("\r\n", "\n")
    return _CONTROL.sub(lambda found: f"\\x{ord(found[0]):02x}", text)


def say(message: str) -> None:
    print(harmless(message), file=sys.stderr, flush=True)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def print_json(rows: Iterable[object]) -> None:
    """One object a line, even for readers that also split at U+2028, U+2029 and U+0085."""
    for row in rows:
        line = wire.encode(row)
        for separator in "\u2028\u2029\x85":
            line = line.replace(separator.encode(), b"\\u%04x" % ord(separator))
        sys.stdout.buffer.write(line + b"\n")
    sys.stdout.flush()


def print_table(header: Sequence[str], rows: Sequence[Sequence[Cell]]) -> None:
    """Columns that are empty throughout are left out."""
    columns = []
    for title, values in zip(header, zip(*rows, strict=True), strict=False):
        if any(value is not None for value in values):
            cells = [title, *map(cell, values)]
            width = max(map(len, cells))
            is_numeric = any(type(value) in (int, float) for value in values)
            columns.append(
                [text.rjust(width) if is_numeric else text.ljust(width) for text in cells]
            )
    for line in zip(*columns, strict=True):
        print("  ".join(line).rstrip())


def cell(value: Cell) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.5g}"
    text = harmless(" ".join(str(value).split()))
    return text if len(text) <= _WIDEST_CELL else f"{text[: _WIDEST_CELL - 1]}…"


@contextmanager
def progress_bar() -> Iterator[Progress | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich import console, progress

    with progress.Progress(
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.DownloadColumn(),
        progress.TimeRemainingColumn(),
        console=console.Console(stderr=True),
        transient=True,
    ) as bar:
        task = bar.add_task("Looking at the files", total=None)
        yield lambda doing, done, total: bar.update(
            task, description=doing, completed=done, total=total or None
        )
