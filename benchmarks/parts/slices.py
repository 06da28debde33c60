"""A warm split by a field at a million episodes, against the same answer by plain SQL.

Each round has its own filter, so that no answer comes from a cache.
"""

import statistics
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np

from benchmarks.bench import Bench
from benchmarks.plain_sql import PlainSql
from benchmarks.program import RUN, serving
from benchmarks.table import BenchError, Figure, Row
from benchmarks.timing import wall
from rollscope.client import Client
from rollscope.slices import Slice, Summary, SummaryQuery
from rollscope_backend.analysis.statistics import t_quantile

_ROUNDS = 3
_TEN_TIMES_FASTER = 0.1
_FIELDS = {
    "a category": ("stop_reason", "stop_reason"),
    "a number": ("chars", "chars"),
    "a metric": ("metrics.kl", "json_extract(metrics, '$.kl')"),
}


def measure(bench: Bench) -> Iterator[Row]:
    corpus = bench.million
    store = corpus.store()
    with serving(store) as server, closing(PlainSql(store)) as sql:
        for kind, (field, expression) in _FIELDS.items():
            rounds = [_round(server.api, sql, field, expression, n) for n in range(_ROUNDS + 1)]
            api, plain = map(statistics.median, zip(*rounds[1:], strict=True))  # The first warms.
            what = f"A split by {kind} at {corpus.size}"
            yield Row(what, Figure(api, "s"), Figure(plain, "s", "SQL"), _TEN_TIMES_FASTER)


def _round(api: Client, sql: PlainSql, field: str, expression: str, n: int) -> tuple[float, float]:
    where = f"chars>{n}{len(field):02}"
    query = SummaryQuery(by=field, where=(where,), limit=8)
    found, ours = wall(partial(api.summary, RUN, query))
    # SQL is given the slices, which the API had to find.
    cases = (
        f"WHEN {_in_sql(one, field, expression)} THEN {i}" for i, one in enumerate(found.slices)
    )
    wanted, theirs = wall(partial(sql.slices, f"CASE {' '.join(cases)} ELSE -1 END", where))
    for mine, plain in zip(_tables(found), wanted, strict=True):
        listed = np.array([row for row in plain if row[0] >= 0], np.float64)
        if mine.shape != listed.shape or not np.allclose(mine, listed, 1e-6, 1e-12, equal_nan=True):
            raise BenchError(f"The split by {field} differs from that by SQL.")
    return ours, theirs


def _in_sql(one: Slice, field: str, expression: str) -> str:
    tests = [condition.removeprefix(field) for condition in one.where[1:]]
    if one.value is None:
        tests = [" IS NULL"]
    elif tests == [f"={one.value}"]:
        tests = [f"={one.value!r}"]
    return " AND ".join(expression + test for test in tests)


def _tables(found: Summary) -> tuple[Any, Any]:
    def variance(one: Slice) -> float | None:
        if one.low is None or one.high is None:
            return None
        return ((one.high - one.low) / 2 / t_quantile(one.units - 1)) ** 2

    slices = [
        (i, one.episodes, one.mean_reward, variance(one), one.effect.value if one.effect else None)
        for i, one in enumerate(found.slices)
    ]
    steps = [
        (i, step.train_step, step.episodes, step.mean_reward)
        for i, one in enumerate(found.slices)
        for step in one.steps
    ]
    return np.array(slices, np.float64), np.array(steps, np.float64)
