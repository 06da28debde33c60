"""The API calls that the overview page waits for, on a server that has just begun to answer."""

import statistics
from collections.abc import Iterator

from benchmarks.bench import Bench, Corpus
from benchmarks.program import RUN, serving
from benchmarks.table import Figure, Row, expect
from benchmarks.timing import wall
from rollscope.client import Client
from rollscope.overview import Statistics


def measure(bench: Bench) -> Iterator[Row]:
    corpus = bench.million
    seconds = statistics.median(_after_restart(corpus) for _ in range(3))
    what = f"First overview after a restart, at {corpus.size}"
    yield Row(what, Figure(seconds, "s"), corpus.parse, 0.25)


def _after_restart(corpus: Corpus) -> float:
    with serving(corpus.store(), settled=False) as server:
        total, seconds = wall(lambda: _until_first_paint(server.api))
    rewarded = round((total.reward_mean or 0) * total.scored)
    truth = corpus.truth
    expect("Episodes, and rewarded", (total.episodes, rewarded), (truth.episodes, truth.rewarded))
    return seconds


def _until_first_paint(api: Client) -> Statistics:
    api.me()
    run = api.run(RUN)
    overview = api.overview(run.id)
    api.run_memory(run.id, overview.split)
    return overview.total
