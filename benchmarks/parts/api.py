"""Warm API times at a million episodes, against the same answers by plain SQL.

No list is asked for twice: each kind of query is timed with several filters and offsets, and the
table gives the kind that gains least over SQL.
"""

import statistics
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from random import Random

import numpy as np

from benchmarks.bench import Bench, Corpus, say
from benchmarks.plain_sql import PlainSql
from benchmarks.program import RUN, serving
from benchmarks.table import BenchError, Figure, Row, expect
from benchmarks.timing import interleaved_medians, wall
from rollscope.client import Client
from rollscope.episodes import EpisodeQuery
from rollscope.groups import GroupQuery, Signal
from rollscope.overview import StepStatistics

_ROUNDS = 5
_FIVE_TIMES_FASTER = 0.2
_KL, _BREVITY = (f"json_extract(metrics, '$.{name}')" for name in ("kl", "brevity"))


@dataclass(frozen=True)
class _Kind:
    """A query for the API and in SQL. `{n}` stands for the round, from 0 to 5."""

    name: str
    where: str
    sort: str
    sql_where: str
    sql_order: str
    depth: float = 0
    """Where the page lies, as a share of the matches."""


_EPISODES = (
    _Kind("by reward", "chars>1{n}00", "-reward", "chars > 1{n}00", "reward DESC"),
    _Kind(
        "failures by length",
        "reward<0.5 chars<4{n}00",
        "-chars",
        "reward < 0.5 AND chars < 4{n}00",
        "chars DESC",
    ),
    _Kind(
        "truncated, by step",
        "outcome=truncated chars>2{n}00",
        "train_step",
        "outcome = 'truncated' AND chars > 2{n}00",
        "train_step",
    ),
    _Kind("by a metric", "chars>1{n}50", "-metrics.kl", "chars > 1{n}50", f"{_KL} DESC"),
    _Kind("two metrics", "kl>0.{n}5", "metrics.brevity", f"{_KL} > 0.{{n}}5", _BREVITY),
    _Kind("a deep page", "chars>1{n}25", "chars", "chars > 1{n}25", "chars", depth=0.01),
)
_GROUPS = (
    _Kind("by mean", "mean<0.{n}9", "-mean", "mean < 0.{n}9", "mean DESC"),
    _Kind(
        "all wrong, by step",
        "signal=all_wrong train_step>={n}",
        "-train_step",
        "high = 0 AND train_step >= {n}",
        "train_step DESC",
    ),
    _Kind("a deep page", "spread>0.0{n}1", "mean", "variance > 0.0{n}1 * 0.0{n}1", "mean", 0.5),
)


def measure(bench: Bench) -> Iterator[Row]:
    corpus = bench.million
    store = corpus.store()
    with serving(store) as server, closing(PlainSql(store)) as sql:
        for name, kinds, ours, theirs in (
            ("episodes", _EPISODES, _episodes, sql.episodes),
            ("groups", _GROUPS, _groups, sql.groups),
        ):
            what = f"A page of {name} at {corpus.size}"
            rows = [_compare(what, kind, partial(ours, server.api), theirs) for kind in kinds]
            yield max(rows, key=lambda row: row.ratio or 0)
        yield from _curves(server.api, sql, corpus)
        with serving(bench.small.store()) as other:
            trials = [_opening(server.api, corpus), _opening(other.api, bench.small)]
            large, small = interleaved_medians(trials, 100)
    baseline = Figure(small, "s", f"at {bench.small.size}")
    yield Row(f"Opening one episode at {corpus.size}", Figure(large, "s"), baseline, 1.5)


def _episodes(api: Client, where: str, sort: str, offset: int) -> tuple[int, object]:
    page = api.episodes(RUN, EpisodeQuery(where=tuple(where.split()), sort=sort, offset=offset))
    return page.total, [int(one.id.rpartition("-")[2]) for one in page.episodes]


def _groups(api: Client, where: str, sort: str, offset: int) -> tuple[int, object]:
    page = api.groups(RUN, GroupQuery(where=tuple(where.split()), sort=sort, offset=offset))
    return page.total, [(one.train_step, one.mean) for one in page.groups]


def _compare(
    what: str,
    kind: _Kind,
    ours: Callable[[str, str, int], tuple[int, object]],
    theirs: Callable[[str, str, int], tuple[int, object]],
) -> Row:
    times, offset = [], 0
    for n in range(_ROUNDS + 1):
        found, api = wall(partial(ours, kind.where.format(n=n), kind.sort, offset))
        wanted, sql = wall(partial(theirs, kind.sql_where.format(n=n), kind.sql_order, offset))
        # Past the last page, SQL has no row to carry the total.
        expect(f"{what}, {kind.name}", found if found[1] else found[1], wanted if wanted[1] else [])
        times.append((api, sql))
        offset = int(kind.depth * found[0]) + 10 * n
    api, sql = map(statistics.median, zip(*times[1:], strict=True))  # The first round warms both.
    say(f"{what}, {kind.name}: {Figure(api, 's')} against {Figure(sql, 's')}")
    measured = Figure(api, "s", f"worst kind: {kind.name}")
    return Row(what, measured, Figure(sql, "s", "SQL"), _FIVE_TIMES_FASTER)


def _curves(api: Client, sql: PlainSql, corpus: Corpus) -> Iterator[Row]:
    """The curves take no parameter to vary, so only the first call computes them."""
    overview, first = wall(lambda: api.overview(RUN))
    if not np.allclose([_point(step) for step in overview.steps], sql.curves(), 1e-9, 1e-9):
        raise BenchError("The curves differ from those by SQL.")
    total, truth = overview.total, corpus.truth
    expect(
        "Loops, and groups all wrong and all right",
        (total.stop_reasons.get("loop", 0), *_without_signal(total.groups)),
        (truth.loops, truth.all_wrong_groups, truth.all_right_groups),
    )
    trials = [lambda: wall(lambda: api.overview(RUN))[1], lambda: wall(sql.curves)[1]]
    again, seconds = interleaved_medians(trials, 3)
    baseline = Figure(seconds, "s", "SQL")
    for how, time in (("computed", first), ("asked again", again)):
        what = f"Curves at {corpus.size}, {how}"
        yield Row(what, Figure(time, "s"), baseline, _FIVE_TIMES_FASTER)


def _point(step: StepStatistics) -> tuple[float, ...]:
    mean, spread = step.reward_mean or 0, step.reward_spread or 0
    means = (step.length, step.components["kl"], step.components["brevity"])
    return (
        *(step.train_step, step.episodes, mean, spread**2 + mean**2),
        *(np.nan if value is None else value for value in means),
        step.outcomes.get("truncated", 0),
        *_without_signal(step.groups),
    )


def _without_signal(groups: dict[Signal, int]) -> tuple[int, int]:
    return groups.get("all_wrong", 0), groups.get("all_right", 0)


def _opening(api: Client, corpus: Corpus) -> Callable[[], float]:
    run, rng = api.run(RUN).id, Random(0)

    def trial() -> float:
        wanted = f"{run}-{rng.randrange(corpus.truth.episodes)}"
        episode, seconds = wall(lambda: api.episode(wanted))
        expect("An episode and its group", (episode.id, len(episode.siblings)), (wanted, 8))
        return seconds

    return trial
