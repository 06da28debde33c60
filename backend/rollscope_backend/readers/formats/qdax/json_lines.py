"""Transitions that a user wrote as JSON: one step a line, or one batch of steps."""

import math
from array import array
from collections.abc import Generator, Mapping
from typing import Any

import numpy as np

from rollscope.errors import BadInputError
from rollscope.reading import File, Problem
from rollscope_backend.readers.formats.qdax.steps import (
    FIELDS,
    FLAGS,
    REQUIRED,
    Array,
    Steps,
    is_flag,
    steps_of,
)
from rollscope_backend.readers.toolkit import fields

_USUAL_NAMES = {
    "observation": "obs",
    "observations": "obs",
    "next_observation": "next_obs",
    "next_observations": "next_obs",
    "reward": "rewards",
    "done": "dones",
    "truncation": "truncations",
    "truncated": "truncations",
    "action": "actions",
}


def qdax_name(name: str) -> str:
    return _USUAL_NAMES.get(name, name)


def is_transition(record: Mapping[str, Any]) -> bool:
    named = {qdax_name(name): value for name, value in record.items()}
    return all(name in named and _numbers(named[name]) is not None for name in REQUIRED)


def steps_of_lines(file: File) -> Generator[Problem, None, Steps | None]:
    """A bad line becomes a row of NaN, so that the envs after it keep their places."""
    shapes = _shapes(file.sample)
    columns = {name: array("d") for name in shapes}
    blank = {name: np.full(shape, np.nan) for name, shape in shapes.items()}
    lines, unread = array("q"), array("b")
    for record in file.records():
        row = blank
        if isinstance(record, Problem):
            yield record
        else:
            try:
                row = _row(record.fields, blank)
            except BadInputError as error:
                yield Problem(str(error), record.line)
        for name, values in row.items():
            columns[name].frombytes(values.tobytes())
        lines.append(record.line or 0)
        unread.append(row is blank)
    if all(unread):
        return None
    # One document holds whole arrays, and adds no axis of its own.
    outer = () if len(lines) == 1 and shapes["rewards"] else (len(lines),)
    steps = steps_of(
        {name: np.frombuffer(columns[name]).reshape(*outer, *shapes[name]) for name in shapes}
    )
    per_line = math.prod(steps.shape) // len(lines)
    steps.lines = np.repeat(lines, per_line)
    steps.unread = np.repeat(unread, per_line).astype(bool)
    return steps


def _shapes(sample: list[dict[str, Any]]) -> dict[str, tuple[int, ...]]:
    """Those of most of the first records, so that one odd line does not condemn the others."""
    found = []
    for record in filter(is_transition, sample):
        arrays = {qdax_name(name): _numbers(value) for name, value in record.items()}
        shapes = {name: values.shape for name, values in arrays.items() if values is not None}
        batch = shapes["rewards"]
        found.append(
            {n: shape for n, shape in shapes.items() if n in FIELDS or shape[: len(batch)] == batch}
        )
    if not found:
        raise BadInputError(f"its first records lack numbers for {', '.join(REQUIRED)}")
    return max(found, key=found.count)


def _row(record: Mapping[str, Any], blank: dict[str, Array]) -> dict[str, Array]:
    named = {qdax_name(name): value for name, value in record.items()}
    row = {}
    for name, like in blank.items():
        values = _numbers(named[name]) if name in named else None
        if values is None or values.shape != like.shape:
            if name not in FIELDS:
                values = like
            elif name not in named:
                raise fields.missing(name, record)
            else:
                expected = f"numbers of shape {like.shape}" if like.shape else "a number"
                raise fields.invalid(name, expected, named[name])
        if name in FLAGS and named[name] not in (0, 1) and not is_flag(values).all():
            raise fields.invalid(name, "0 or 1", named[name])
        row[name] = values
    return row


def _numbers(value: Any) -> Array | None:
    """Null is NaN, as strict JSON writers have it."""
    try:
        return None if isinstance(value, str) else np.array(value, np.float64)
    except (TypeError, ValueError, OverflowError):
        return None
