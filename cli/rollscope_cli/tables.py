"""Values and tables as text."""

import shutil
import sys
from collections.abc import Sequence
from datetime import datetime

from rich.cells import cell_len, set_cell_size

from rollscope_cli.terminal import escape_control_chars

Cell = str | int | float | bool | None

_TABLE_ROWS = 50
_WIDEST_PROSE = 60
_NARROWEST_PROSE = 24
_GAP = "  "
_NOISE = 13
"""Past this many digits, a sum of floats holds only rounding error."""


def cell(value: Cell, digits: int = 6) -> str:
    """One line. A number keeps its whole part, and is never rounded to a whole number."""
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        if value.is_integer() and abs(value) < 1e15:
            return str(int(value))
        # A reward of 0.9999999 must not pass for 1.
        texts = (f"{value:.{precision}g}" for precision in range(digits, _NOISE))
        return next((text for text in texts if not float(text).is_integer()), f"{value:.{_NOISE}g}")
    return escape_control_chars(str(value)).replace("\n", "\\n").replace("\t", "\\t")


def moment(when: datetime) -> str:
    return f"{when.astimezone():%Y-%m-%d %H:%M}"


def row_limit(limit: int | None, as_json: bool) -> int:
    """What `--limit` comes to."""
    return (sys.maxsize if as_json else _TABLE_ROWS) if limit is None else limit


def print_table(header: Sequence[str], rows: Sequence[Sequence[Cell]], *, prose: bool) -> None:
    """Leaves out empty columns. With `prose`, the last column is free text, cut to fit."""
    if not rows:
        return
    *values, last = zip(*rows, strict=True)
    columns = [_column(*column) for column in zip(header, values, strict=False)]
    if prose:
        room = _room(used=sum(cell_len(column[0] + _GAP) for column in columns if column))
        last = tuple(None if text is None else _shortened(str(text), room) for text in last)
    for line in zip(*filter(None, [*columns, _column(header[-1], last)]), strict=True):
        print(_GAP.join(line).rstrip())


def _column(title: str, values: Sequence[Cell]) -> list[str]:
    if all(value is None for value in values):
        return []
    cells = [cell(value) for value in (title, *values)]
    width = max(map(cell_len, cells))
    is_numeric = any(type(value) in (int, float) for value in values)
    padded = ((text, " " * (width - cell_len(text))) for text in cells)
    return [pad + text if is_numeric else text + pad for text, pad in padded]


def _room(used: int) -> int:
    if not sys.stdout.isatty():
        return _WIDEST_PROSE
    return max(_NARROWEST_PROSE, shutil.get_terminal_size().columns - used)


def _shortened(text: str, width: int) -> str:
    text = escape_control_chars(" ".join(text.split()))
    return text if cell_len(text) <= width else f"{set_cell_size(text, width - 1)}…"
