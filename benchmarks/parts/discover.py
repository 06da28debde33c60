"""Discover on a server that has just started, with the peak memory of all its processes."""

from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.corpora.grpo import HACK
from benchmarks.program import RUN, serving
from benchmarks.table import Figure, Row, expect
from benchmarks.usage import watching


def measure(bench: Bench) -> Iterator[Row]:
    corpus = bench.million
    with serving(corpus.store()) as server, watching(server.pid) as usage:
        findings = server.api.discover(RUN).findings
    planted = [
        (one.matches, one.first_step, sorted(one.kinds))
        for one in findings
        if HACK.lower() in one.phrase.lower()
    ]
    truth = corpus.truth
    wanted = (truth.hacks, truth.first_hack_step, ["rewarded", "rising"])
    expect("The planted phrase's matches, first step and kinds", planted, [wanted])
    what = f"Discover at {corpus.size}"
    yield Row(what, Figure(usage.wall, "s", f"CPU {usage.cpu:.1f} s"), corpus.parse, 5)
    yield Row(f"{what}, peak memory", Figure(usage.megabytes, "MB"), under=2000)
