"""Filtering and sorting rows, episodes or groups, by named fields."""

import operator
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rollscope.errors import InvalidRequestError
from rollscope_db.columns import NO_KEY, Floats, Integers, Labels, Mask

_COMPARISONS: dict[str, Callable[[Floats, float], Mask]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
    "=": operator.eq,
}
_OPERATOR = re.compile(r"\s*(<=|>=|!=|==?|<|>)\s*")
_FLAGS = {"true": 1.0, "false": 0.0}


@dataclass(frozen=True)
class Keys:
    """A column of hashed names."""

    values: Integers
    key_of: Callable[[str], int]
    order: Callable[[], Floats]
    """Each row's place when sorted."""


Values = Floats | Labels | Keys
Fields = Mapping[str, Callable[[], Values]]
"""Each is computed only if it is asked for."""


def matching(fields: Fields, conditions: Sequence[str], size: int) -> Mask:
    """`a!=b` is the opposite of `a=b`. A missing value passes only that, and `a=null`."""
    mask = np.ones(size, bool)
    for condition in conditions:
        name, comparison, text = _parse(fields, condition)
        if comparison == "!=":
            mask &= ~_compare(name, fields[name](), "=", text)
        else:
            mask &= _compare(name, fields[name](), comparison, text)
    return mask


def page_of(fields: Fields, rows: Integers, sort: str | None, offset: int, limit: int) -> Integers:
    """Ties keep their order of arrival, so that pages never overlap."""
    end = offset + limit
    if not sort:
        return rows[offset:end]
    name = sort.removeprefix("-")
    order = _sort_values(fields[_field_named(fields, name)]())[rows]
    order = np.where(np.isnan(order), np.inf, order if name == sort else -order)
    if 0 < end < len(rows):
        cut = np.partition(order, end - 1)[end - 1]
        before = np.flatnonzero(order < cut)
        near = np.concatenate([before, np.flatnonzero(order == cut)[: end - len(before)]])
        rows, order = rows[near], order[near]
    return rows[np.argsort(order, kind="stable")[offset:end]]


def _parse(fields: Fields, condition: str) -> tuple[str, str, str]:
    # A metric's name may itself hold an operator, so the longest known name wins.
    splits = [
        (condition[: found.start()].strip(), found[1].replace("==", "="), condition[found.end() :])
        for found in _OPERATOR.finditer(condition)
    ]
    if not splits:
        raise InvalidRequestError(
            f"{condition!r} is not a condition. Write one like reward<0.5 or outcome=truncated."
        )
    known = (one for one in reversed(splits) if {one[0], f"metrics.{one[0]}"} & fields.keys())
    name, comparison, text = next(known, splits[0])
    return _field_named(fields, name), comparison, text


def _field_named(fields: Fields, name: str) -> str:
    for candidate in (name, f"metrics.{name}"):
        if candidate in fields:
            return candidate
    known = ", ".join(list(fields)[:60])
    raise InvalidRequestError(f"This run has no field {name!r}. It has {known}.")


def _compare(name: str, values: Values, comparison: str, text: str) -> Mask:
    if comparison == "=" and text == "null":
        return _missing(values)
    if isinstance(values, np.ndarray):
        try:
            number = _FLAGS[text.lower()] if text.lower() in _FLAGS else float(text)
        except ValueError:
            raise InvalidRequestError(f"{name} is a number, but {text!r} is not.") from None
        return _COMPARISONS[comparison](values, number)
    if comparison != "=":
        raise InvalidRequestError(f"{name} is not a number. Compare it with = or !=.")
    mask: Mask = (
        values.equals(text) if isinstance(values, Labels) else values.values == values.key_of(text)
    )
    return mask


def _missing(values: Values) -> Mask:
    if isinstance(values, Keys):
        return np.equal(values.values, NO_KEY)
    return values.codes < 0 if isinstance(values, Labels) else np.isnan(values)


def _sort_values(values: Values) -> Floats:
    if isinstance(values, Labels):
        return np.where(values.codes < 0, np.nan, values.codes)
    return values.order() if isinstance(values, Keys) else values
