"""The step and the numbers of one JSON record of metrics."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

from rollscope.errors import BadInputError

_NOT_FINITE = re.compile(r"nan|[+-]?inf(inity)?", re.IGNORECASE)
# ms-swift writes its step as "12/300".
_STEP_TEXT = re.compile(r"(-?[0-9]{1,15})(/[0-9]+)?")


def step_from(key: str, value: Any) -> int:
    if type(value) is int or (type(value) is float and value.is_integer()):
        return int(value)
    if isinstance(value, str) and (found := _STEP_TEXT.fullmatch(value)):
        return int(found[1])
    raise BadInputError(f"`{key}` must be a whole number, not {ascii(value)[:40]}")


def leaves(row: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield every value that is not an object, by its path with slashes."""
    for key, value in row.items():
        if type(value) is dict:
            yield from leaves(value, f"{prefix}{key}/")
        else:
            yield prefix + key, value


def number_from(value: Any) -> float | None:
    if type(value) is float:
        return value
    if type(value) is int:
        try:
            return float(value)
        except OverflowError:
            return math.inf if value > 0 else -math.inf
    return float(value) if type(value) is str and _NOT_FINITE.fullmatch(value) else None
