"""The run's own fields, metrics and columns as candidates."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

import numpy as np

from rollscope.fields import COLUMN
from rollscope.formatting import in_words
from rollscope_backend.analysis.features.bank import Family
from rollscope_backend.analysis.features.kinds import Unit
from rollscope_backend.analysis.findings.candidates import Candidate, quoted
from rollscope_db.columns import Columns, Floats, Integers, Labels

LENGTHS = {
    "chars": "write {} character{s}",
    "turns": "take {} turn{s}",
    "metrics.response_tokens": "write {} token{s}",
}

_MAX_METRICS = 200
_MAX_CHOICES = 50
_ENDINGS = {
    "loop": "end in a loop",
    "token_limit": "run into the token limit",
    "turn_limit": "run into the turn limit",
    "stuck": "get stuck on one screen",
    "truncated": "get cut off",
    "error": "end in an error",
}


def field_features(
    columns: Columns,
    own: Mapping[str, Callable[[], Floats | Labels]],
    components: list[str],
    rows: Integers,
) -> Iterator[Candidate]:
    """`own` loads each of the run's columns. A reward component pays by definition, so is none."""

    def number(key: str, family: Family, wording: str, load: Callable[[], Floats]) -> Candidate:
        values = load()[rows]
        known = values[~np.isnan(values)]
        unit: Unit = "count" if family == "form" else "number"
        if family == "fields" and np.isin(known, (0, 1)).all():
            unit, wording = "flag", wording.replace("of {}", "= 1")
        return Candidate(key, family, unit, wording, values, whole=load)

    def choices(key: str, family: Family, labels: Labels) -> Iterator[Candidate]:
        counts = np.bincount(labels.codes[rows] + 1, minlength=len(labels.names) + 1)[1:]
        for code in np.argsort(-counts, kind="stable")[:_MAX_CHOICES].tolist():
            name = labels.names[code]
            wording = f"have {key.removeprefix(COLUMN)} = “{quoted(name)}”"
            if family == "form":
                wording = _ENDINGS.get(name, f"end with “{quoted(in_words(name))}”")
            if counts[code] and name not in ("completed", "unknown", "unfinished"):
                load = partial(_is_choice, labels, code)
                yield Candidate(
                    f"{key}={name}", family, "flag", wording, load()[rows], None, load, name
                )

    for key in ("chars", "turns"):
        yield number(key, "form", LENGTHS[key], partial(columns.numbers.__getitem__, key))
    for key in ("outcome", "stop_reason"):
        yield from choices(key, "form", columns.labels[key])
    # The bank has the counts of actions already.
    names = [n for n in columns.metrics if n not in components and not n.startswith("actions.")]
    for name in sorted(names, key=lambda n: (-len(columns.metrics[n].rows), n))[:_MAX_METRICS]:
        key = f"metrics.{name}"
        wording = LENGTHS.get(key, f"have {_plain(name)} of {{}}")
        yield number(
            key, "form" if key in LENGTHS else "fields", wording, partial(columns.metric, name)
        )
    for name, load in own.items():
        if isinstance(values := load(), Labels):
            yield from choices(COLUMN + name, "fields", values)
        else:
            wording = f"have {_plain(name)} of {{}}"
            yield number(COLUMN + name, "fields", wording, partial(_numbers, load))


def _is_choice(labels: Labels, code: int) -> Floats:
    return np.equal(labels.codes, code).astype(np.float64)


def _numbers(load: Callable[[], Floats | Labels]) -> Floats:
    values = load()
    assert not isinstance(values, Labels)
    return values


def _plain(name: str) -> str:
    return quoted(name).replace("{", "(").replace("}", ")")
