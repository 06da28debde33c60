"""Parsing a CSV cell's text into a number, list, dict or None."""

import ast
import re
import warnings
from collections.abc import Iterable
from typing import Any, Literal

from rollscope_backend.readers.io.json_memory import parse_embedded

Mark = Literal[".", ","]

_NO_VALUE = frozenset(("", "na", "n/a", "#n/a", "<na>", "null", "none", "-", "\\n"))
_LONGEST_LITERAL = 1_000_000
_AMBIGUOUS_NUMBER = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_MARKS: tuple[Mark, ...] = (".", ",")
_NUMBERS: dict[Mark, re.Pattern[str]] = {
    mark: re.compile(
        rf"[-+]?([0-9]*|[1-9][0-9]{{0,2}}([{other} '\xa0\u202f][0-9]{{3}})+)"
        rf"([{mark}][0-9]+)?(?<=[0-9])([eE][-+]?[0-9]+)?"
    )
    for mark, other in zip(_MARKS, reversed(_MARKS), strict=True)
}


def decimal_mark(cells: Iterable[str], delimiter: str) -> Mark | None:
    """Infer the decimal mark from unambiguous numbers. None if they disagree or are absent."""
    marks: set[Mark] = set()
    has_point = False
    for cell in map(str.strip, cells):
        fitting = [mark for mark, pattern in _NUMBERS.items() if pattern.fullmatch(cell)]
        has_point |= bool(fitting) and "." in cell
        if len(fitting) == 1:
            marks.update(fitting)
    if not marks and delimiter == ";" and not has_point:
        return ","
    return marks.pop() if len(marks) == 1 else None


def value_of(cell: str, mark: Mark | None) -> Any:
    """A number as Python spells it, a list, a dict or None. Anything else stays as it is."""
    text = cell.strip().replace("\u2212", "-")
    if text.lower() in _NO_VALUE:
        return None
    if text.startswith(("[", "{")):
        return structure_of(cell)
    if mark is None and _AMBIGUOUS_NUMBER.fullmatch(text):
        return text  # 1,234 is then reported as not a number, rather than guessed at.
    for one in (",", ".") if mark == "," else (".", ","):
        if _NUMBERS[one].fullmatch(text):
            return re.sub(rf"[^-+0-9eE{one}]", "", text).replace(",", ".")
    return text


def structure_of(cell: str) -> Any:
    """JSON, or the Python literal that pandas writes for a list or a dict."""
    try:
        return parse_embedded(cell)
    except (ValueError, RecursionError):
        if len(cell) > _LONGEST_LITERAL:
            return cell
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(cell.strip())
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return cell
