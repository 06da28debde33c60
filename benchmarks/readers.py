"""Readers of a server, each of which begins a request once a second on average.

Three requests in four concern the run `RUN`, and the others the last run that they are given.
"""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from random import Random

import numpy as np

from benchmarks.bench import say
from benchmarks.program import RUN
from benchmarks.table import Figure
from rollscope.client import Client
from rollscope.episodes import EpisodeQuery
from rollscope.errors import RollscopeError
from rollscope.groups import GroupQuery

READERS = 20

_MIX = {"episode": 35, "episodes": 30, "groups": 10, "group": 10, "overview": 10, "runs": 5}


@dataclass(frozen=True)
class Request:
    kind: str
    seconds: float
    error: str | None


class _Reader:
    def __init__(self, api: Client, seed: str, links: dict[str, list[tuple[str, str]]]) -> None:
        self._api, self._rng, self._links = api, Random(seed), links

    def read_until(self, done: threading.Event) -> list[Request]:
        requests: list[Request] = []
        seconds = 0.0
        while not done.wait(self._rng.expovariate(1) - seconds):
            [kind] = self._rng.choices(list(_MIX), list(_MIX.values()))
            run = list(self._links)[-1] if self._rng.random() < 0.25 else RUN
            start, error = time.perf_counter(), None
            try:
                self._ask(kind, run)
            except RollscopeError as failure:
                error = str(failure)
            seconds = time.perf_counter() - start
            requests.append(Request(f"{kind} of {run}", seconds, error))
        return requests

    def _ask(self, kind: str, run: str) -> None:
        api, rng = self._api, self._rng
        episode, group = rng.choice(self._links[run])
        offset = 50 * rng.randrange(4)
        where = rng.choice([(), ("reward<0.5",), (f"chars>{rng.randrange(4000)}",)])
        sort = rng.choice([None, "-reward", "advantage", "-chars", "-train_step", "metrics.kl"])
        signal = rng.choice([(), ("signal=all_wrong",), ("signal=mixed",)])
        requests: dict[str, Callable[[], object]] = {
            "episode": partial(api.episode, episode),
            "episodes": partial(
                api.episodes, run, EpisodeQuery(where=where, sort=sort, offset=offset)
            ),
            "groups": partial(
                api.groups, run, GroupQuery(where=signal, sort="-spread", offset=offset)
            ),
            "group": partial(api.group, group),
            "overview": partial(api.overview, run),
            "runs": api.runs,
        }
        requests[kind]()


def warm(api: Client, run: str) -> list[tuple[str, str]]:
    """Returns the ids of some episodes from all over the run, each with its group's."""
    api.runs()
    api.overview(run)
    page = api.episodes(run, EpisodeQuery(sort="metrics.kl", limit=2000))
    return [(one.id, one.group or "") for one in page.episodes]


def read_during(
    api: Client, links: dict[str, list[tuple[str, str]]], phase: str, work: Callable[[], object]
) -> list[Request]:
    done = threading.Event()
    with ThreadPoolExecutor(READERS) as pool:
        readers = [_Reader(api, f"{phase} {n}", links) for n in range(READERS)]
        reading = [pool.submit(reader.read_until, done) for reader in readers]
        try:
            work()
        finally:
            done.set()
    requests = [request for reader in reading for request in reader.result()]
    for kind in sorted({request.kind for request in requests}):
        say(f"{phase}, {kind}: p95 {p95([one for one in requests if one.kind == kind], '')}")
    return requests


def p95(requests: list[Request], label: str) -> Figure:
    seconds = float(np.percentile([request.seconds for request in requests], 95))
    return Figure(seconds, "s", f"{label}{len(requests):,} requests")
