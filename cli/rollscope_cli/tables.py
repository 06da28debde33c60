"""Values and tables as text."""

import shutil
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime

from rich.cells import cell_len, set_cell_size

from rollscope.episodes import Field
from rollscope.fields import EPISODE_FIELDS
from rollscope.formatting import round_logged, round_statistic
from rollscope_cli.terminal import escape_control_chars

Cell = str | int | float | bool | None

_TABLE_ROWS = 50
_WIDEST_PROSE = 60
_NARROWEST_PROSE = 24
_GAP = "  "


def cell(value: Cell, digits: int = 6) -> str:
    """Write a value on one line. A number is never rounded to a whole number."""
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return round_logged(value, digits=digits)
    return escape_control_chars(str(value)).replace("\n", "\\n").replace("\t", "\\t")


def moment(when: datetime) -> str:
    return f"{when.astimezone():%Y-%m-%d %H:%M}"


def row_limit(limit: int | None, as_json: bool) -> int:
    """Return `--limit`, or its default: all rows for JSON, and 50 for a table."""
    return (sys.maxsize if as_json else _TABLE_ROWS) if limit is None else limit


def print_table(
    header: Sequence[str],
    rows: Sequence[Sequence[Cell]],
    *,
    prose: bool,
    fields: Iterable[Field] = EPISODE_FIELDS.values(),
) -> None:
    """Print rows, leaving out empty columns. With `prose`, the last one is text, cut to fit.

    Numbers are rounded as statistics, unless `fields` says that their column holds logged values.
    """
    if not rows:
        return
    *values, last = zip(*rows, strict=True)
    logged = {field.name for field in fields if not field.is_statistic}
    columns = [_column(*column, logged) for column in zip(header, values, strict=False)]
    if prose:
        width = _prose_width(used=sum(cell_len(column[0] + _GAP) for column in columns if column))
        last = tuple(None if text is None else _shortened(str(text), width) for text in last)
    for line in zip(*filter(None, [*columns, _column(header[-1], last, logged)]), strict=True):
        print(_GAP.join(line).rstrip())


def _column(title: str, values: Sequence[Cell], logged: set[str]) -> list[str]:
    if all(value is None for value in values):
        return []
    numbers = sorted({value for value in values if isinstance(value, float)})
    rounded = {
        number: round_logged(number, numbers[max(index - 1, 0) : index + 2])
        if title in logged
        else round_statistic(number)
        for index, number in enumerate(numbers)
    }
    cells = [rounded[one] if isinstance(one, float) else cell(one) for one in (title, *values)]
    width = max(map(cell_len, cells))
    is_numeric = any(type(value) in (int, float) for value in values)
    padded = ((text, " " * (width - cell_len(text))) for text in cells)
    return [pad + text if is_numeric else text + pad for text, pad in padded]


def _prose_width(used: int) -> int:
    if not sys.stdout.isatty():
        return _WIDEST_PROSE
    return max(_NARROWEST_PROSE, shutil.get_terminal_size().columns - used)


def _shortened(text: str, width: int) -> str:
    text = escape_control_chars(" ".join(text.split()))
    return text if cell_len(text) <= width else f"{set_cell_size(text, width - 1)}…"
