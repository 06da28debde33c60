"""Scans of a million episodes, as commands: of a field, a pattern and a function; and on Ray."""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import msgspec

from benchmarks.bench import Bench, Corpus
from benchmarks.corpora.grpo import HABIT, HACK
from benchmarks.program import RUN, rollscope
from benchmarks.ray_cluster import ray_cluster
from benchmarks.table import Figure, Row, Unmeasured, expect
from benchmarks.usage import Usage
from rollscope.columns import Column

_NAME = "benchmark"
_MEGABYTES = 600
_FUNCTIONS = """
import hashlib

def trivial(episode):
    return episode.reward

def busy(episode):
    return hashlib.pbkdf2_hmac("sha256", episode.ending.encode(), b"", 50_000)[0]
"""


def measure(bench: Bench) -> Iterator[Row | Unmeasured]:
    corpus = bench.million
    with bench.scratch() as folder:
        (functions := folder / "functions.py").write_text(_FUNCTIONS)
        scans = [
            ("a source field", ("--source", "score"), corpus.truth.rewarded, 3),
            ("a rare pattern", ("--regex", HACK.replace("result", r"\w+")), corpus.truth.hacks, 3),
            (
                "a pattern in 15%",
                ("--regex", HABIT.replace("list", r"\w+")),
                corpus.truth.habits,
                3,
            ),
            ("a trivial function", ("--python", f"{functions}:trivial"), corpus.truth.rewarded, 20),
        ]
        for kind, flags, true, most in scans:
            usage = _scan(corpus, flags, true)
            measured = Figure(usage.cpu, "s", f"wall {usage.wall:.1f} s")
            yield Row(f"Scan of {corpus.size} by {kind}, CPU", measured, corpus.parse, most)
            peak = Figure(usage.largest_megabytes, "MB")
            yield Row("Its largest process", peak, under=_MEGABYTES)
        yield _peer(bench, corpus, folder, usage.cpu / corpus.truth.episodes)
        yield _on_ray(bench.corpus(4000), functions)


def _scan(corpus: Corpus, flags: tuple[str, ...], true: int | None) -> Usage:
    """The store is left as it was."""
    store, run = corpus.store(), ("--run", RUN)
    try:
        printed, usage = rollscope(store, "scan", _NAME, *run, *flags, "--json")
        expect("Values", msgspec.json.decode(printed, type=Column).values, corpus.truth.episodes)
        if true is not None:
            printed, _ = rollscope(store, "summary", *run, "--where", f"{_NAME}=1", "--json")
            expect(f"Ones by {flags}", msgspec.json.decode(printed)["episodes"], true)
    finally:
        rollscope(store, "columns", *run, "--remove", _NAME)
    return usage


def _on_ray(corpus: Corpus, functions: Path) -> Row:
    seconds = []
    corpus.store()
    with ray_cluster() as cluster, mock.patch.dict(os.environ, cluster.environment):
        for _ in range(2):
            cluster.add_node()
            flags = ("--python", f"{functions}:busy", "--ray", cluster.address, "--rescan")
            seconds.append(_scan(corpus, flags, None).wall)
    two, one = Figure(seconds[1], "s"), Figure(seconds[0], "s", "one worker")
    return Row(f"A CPU-bound function over {corpus.size}, two Ray workers", two, one, 0.65)


def _peer(bench: Bench, corpus: Corpus, folder: Path, seconds: float) -> Row | Unmeasured:
    what, scripts = "A function's CPU time for one episode", Path(__file__).parents[1]
    log = folder / "logs" / "bench.eval"
    for arguments in (
        (scripts / "inspect_writer.py", log, *corpus.files[:4]),
        (scripts / "scout_scanner.py", log.parent, folder / "scans", HACK),
    ):
        command = [bench.inspect_python, "-P", *arguments]
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
        if done.returncode:
            return Unmeasured(what, "--inspect-python names no Python with inspect-scout")
    peer = Figure(float(done.stdout.split()[-1]), "s", "Inspect Scout's grep scanner")
    return Row(what, Figure(seconds, "s"), peer)
