"""Parsing one JSON record, with an error that names the cause."""

import codecs
import json
from collections.abc import Iterable
from typing import Any

from rollscope import wire
from rollscope.reading import Line, Problem, Record
from rollscope_backend.settings import MB, Settings

_LONG_LIST = 64


def parse_record(piece: Line, settings: Settings) -> Record | Problem:
    raw = piece.raw.removeprefix(codecs.BOM_UTF8)  # Files joined with `cat` keep theirs.
    try:
        value = wire.parse(raw)
    except RecursionError:
        return Problem(str(settings.past_limit("the nesting", "max_nesting")), piece.number)
    except UnicodeDecodeError as error:
        cause = f"byte {error.start + 1:,} is not UTF-8 text. Save the file as UTF-8."
        return Problem(cause, piece.number)
    except json.JSONDecodeError as error:
        return Problem(_json_error_message(error), piece.number + error.lineno - 1)
    except ValueError as error:
        return Problem(f"not valid JSON ({error})", piece.number)
    if not isinstance(value, dict):
        found = "a list" if isinstance(value, list) else "a single value"
        return Problem(f"expected a JSON object, found {found}", piece.number)
    if _too_deep(value, raw, settings.max_nesting):
        return Problem(str(settings.past_limit("the nesting", "max_nesting")), piece.number)
    return Record(piece.number, raw, value)


def _json_error_message(error: json.JSONDecodeError) -> str:
    if error.msg.startswith("Unterminated") or error.pos >= len(error.doc.rstrip()):
        return "the JSON record is cut off before its end"
    if error.msg == "Extra data" and error.doc[error.pos - 1] == "\r":
        return "the line ends in CR alone. Save the file with LF or CRLF line ends."
    near = wire.printable(error.doc[error.pos : error.pos + 20].partition("\n")[0])
    what = error.msg.removesuffix(" at")
    return f"not valid JSON: {what[0].lower()}{what[1:]} at column {error.colno:,}, near {near!r}"


def _too_deep(value: dict[str, Any], raw: bytes, limit: int) -> bool:
    level: list[Any] = [item for item in value.values() if type(item) in (dict, list)]
    # A huge record is mostly images or tokens, so walking it is quicker than counting brackets.
    if not level or (len(raw) < MB and raw.count(b"[") + raw.count(b"{") <= limit):
        return False
    for _ in range(limit - 1):
        level = [
            item
            for parent in level
            if len(parent) < _LONG_LIST or not _is_numbers(parent)
            for item in (parent.values() if type(parent) is dict else parent)
            if type(item) is dict or type(item) is list
        ]
        if not level:
            return False
    return True


def _is_numbers(items: Iterable[Any]) -> bool:
    """Token lists hold millions, and `sum` passes over them far sooner than a loop."""
    try:
        sum(items)
    except (TypeError, OverflowError):
        return False
    return True
