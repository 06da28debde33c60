"""What a completions file leaves unsaid: its groups, and how its columns add up to a reward."""

import math
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby, islice

import numpy as np

from rollscope.errors import BadInputError, LimitError
from rollscope.reading import File, ImportOptions, Record
from rollscope_backend.readers.formats.trl.weights import (
    Batch,
    Fit,
    Scaling,
    fit,
    tells_columns_apart,
    varying_columns,
)
from rollscope_backend.readers.toolkit import fields, group_rules
from rollscope_backend.readers.toolkit.loaders import parquet_columns, parquet_records
from rollscope_db.columns import Floats, Integers

OWN_COLUMNS = frozenset(("step", "prompt", "completion", "advantage"))
REFERENCES = ("solution", "answer", "ground_truth")

_NAME = re.compile(r"completions_([0-9]{5,6})(\..*|)")
_EARLIER_FILES = 4
_BY_RUNS = "consecutive rows with the same prompt"
_OVERRIDE = "State the weights with --reward-key NAME=WEIGHT,NAME=WEIGHT."
_SCALINGS: dict[Scaling, str] = {
    "none": "are not divided by a deviation. To match them, choose the Dr. GRPO estimator.",
    "rloo": "leave one out. To match them, choose the RLOO estimator.",
    "batch": "are divided by the deviation of the whole batch, which no estimator here does.",
}


@dataclass(frozen=True)
class Layout:
    groups: dict[int, int]
    """By row number."""
    grouping: str
    weights: dict[str, float]
    reward_rule: str | None
    notes: list[str]


@dataclass(frozen=True)
class _Table:
    lines: list[int]
    prompts: list[str]
    numbers: dict[str, Floats]
    """The columns that hold nothing but numbers and nulls."""
    integers: set[str]
    quoted: set[str]
    """Those whose numbers are written as text."""

    def batch(self, names: list[str], groups: Integers) -> Batch:
        missing = np.full(len(self.lines), np.nan)
        scores = np.array([self.numbers.get(name, missing) for name in names], np.float64)
        shape = (len(names), len(self.lines))
        return Batch(scores.reshape(shape).T, self.numbers.get("advantage", missing), groups)


def layout_of(file: File, options: ImportOptions) -> Layout:
    table = _table(file)
    no_scores = {*OWN_COLUMNS, *REFERENCES, *fields.ANSWER_FIELDS}
    names = [name for name in table.numbers if name not in no_scores]
    stated = _stated_weights(options.reward_key, names)
    if not stated:
        # TRL writes every reward as a float, so a column of text or integers is a logged extra,
        # unless the table has been converted and has no other.
        names = [name for name in names if name not in table.quoted] or names
        names = [name for name in names if name not in table.integers] or names
    usual = np.array([stated.get(name, 0.0) if stated else 1.0 for name in names])
    choices = list(_groupings(table, options.group_size))
    fits = ((choice, fit([table.batch(names, choice[0])], usual)) for choice in choices)
    (groups, size, grouping), found = next((one for one in fits if one[1]), (choices[0], None))
    own = table.batch(names, groups)
    earlier: list[Batch] = []
    if names and size and not stated and not (found and tells_columns_apart([own])):
        # Or a column that has stopped varying would change its weight in the middle of a run.
        earlier = [one.batch(names, _blocks(one, size)) for one in _earlier_tables(file)]
        found = (fit([own, *earlier], usual) if earlier else None) or found
    if stated and found and not np.array_equal(found.weights, usual):
        found = None
    weights = dict(zip(names, (found.weights if found else usual).tolist(), strict=True))
    weights = {name: weight for name, weight in weights.items() if weight}
    notes = []
    if found and found.scaling in _SCALINGS and np.nan_to_num(own.logged).any():
        notes.append(f"TRL's logged advantages {_SCALINGS[found.scaling]}")
    layout = Layout(
        dict(zip(table.lines, groups.tolist(), strict=True)), grouping, weights, None, notes
    )
    if stated or not weights:
        return layout
    rule = _reward_rule(weights, found, usual)
    varies = varying_columns([own, *earlier])
    if found and (fixed := [name for name, does in zip(names, varies, strict=True) if not does]):
        rule += f"; the weight of {', '.join(fixed)} is assumed, as it never varies within a group"
    return replace(layout, reward_rule=rule, notes=[f"The reward is {rule}. {_OVERRIDE}", *notes])


def _reward_rule(weights: dict[str, float], found: Fit | None, usual: Floats) -> str:
    terms = (name if weight == 1 else f"{weight:g} × {name}" for name, weight in weights.items())
    formula = " + ".join(terms)
    if found is None:
        return f"{formula}, a guess that does not reproduce the logged advantages"
    if np.array_equal(found.weights, usual):
        return f"{formula}, which reproduces the logged advantages"
    scale = " up to a common factor" if found.scaling in ("group", "batch") else ""
    return f"{formula}, with weights recovered from the logged advantages{scale}"


def _stated_weights(key: str | None, names: list[str]) -> dict[str, float]:
    weights = {}
    for term in key.split(",") if key else ():
        name, has_weight, text = (part.strip() for part in term.partition("="))
        weight = fields.as_number(text) if has_weight else 1.0
        if name not in names or weight is None or not math.isfinite(weight):
            raise BadInputError(
                f"--reward-key has {term!r}. Write NAME or NAME=WEIGHT, with commas between them, "
                f"for any of the numeric columns: {', '.join(names) or 'there are none'}."
            )
        weights[name] = weight
    return weights


def _groupings(table: _Table, stated: int | None) -> Iterator[tuple[Integers, int | None, str]]:
    """The likeliest first. Neighbouring groups can share a prompt, as in image tasks."""
    if stated:
        rule = f"blocks of {stated} consecutive rows, as --group-size says"
        yield _blocks(table, stated), stated, rule
        return
    runs = [len(list(run)) for _, run in groupby(table.prompts)]
    common = math.gcd(*runs)
    if common > 1:
        yield _blocks(table, common), common, f"blocks of {common} {_BY_RUNS}"
    else:
        yield np.repeat(np.arange(len(runs)), runs), None, _BY_RUNS
    logged = np.nan_to_num(table.numbers.get("advantage", np.zeros(0)))
    span = common if common > 1 else len(logged) + 1
    for size in range(span - 1, 1, -1):
        divides = (common if common > 1 else len(logged)) % size == 0
        if divides and logged.any() and np.abs(logged.reshape(-1, size).mean(1)).max() < 1e-3:
            rule = f"blocks of {size} consecutive rows, which reproduce the logged advantages"
            yield _blocks(table, size), size, rule


def _blocks(table: _Table, size: int) -> Integers:
    return (np.array(table.lines, np.int64) - 1) // size


def _table(file: File) -> _Table:
    columns = [name for name in parquet_columns(file) if name != "completion"]
    values: dict[str, list[float | None]] = {name: [] for name in columns}
    lines, digests, integers, quoted = [], [], set(), set()
    for record in parquet_records(file, columns):
        if isinstance(record, Record):
            row = record.fields
            lines.append(record.line)
            digests.append(group_rules.prompt_hash([row.get("step"), row.get("prompt")]))
            for name in list(values):
                if row.get(name) is None or type(row[name]) in (int, float):
                    values[name].append(row.get(name))
                    if type(row.get(name)) is int:
                        integers.add(name)
                elif isinstance(text := row[name], str) and _is_number_or_nothing(text):
                    values[name].append(fields.as_number(text))
                    quoted.add(name)
                    if text.lower() in ("true", "false") or text.lstrip("-").isdigit():
                        integers.add(name)
                else:
                    del values[name]
    numbers = {name: np.array(one, np.float64) for name, one in values.items()}
    return _Table(lines, digests, numbers, integers, quoted)


def _is_number_or_nothing(text: str) -> bool:
    return fields.as_number(text) is not None or fields.is_null(text)


def _earlier_tables(file: File) -> Iterator[_Table]:
    """The run's first files. Later ones play no part, so a run reads the same while it grows."""
    name = _NAME.fullmatch(posixpath.basename(file.name))
    steps, ending = (range(int(name[1])), name[2]) if name else (range(0), "")
    earlier = filter(None, (file.sibling(f"completions_{step:05d}{ending}") for step in steps))
    for other in islice(earlier, _EARLIER_FILES):
        with suppress(BadInputError, LimitError, OSError):  # It is reported when it is read itself.
            if parquet_columns(other) == parquet_columns(file):
                yield _table(other)
