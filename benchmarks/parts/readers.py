"""Twenty readers, while a million episodes are uploaded and imported, and afterwards.

Each reader begins a request once a second on average, at random moments. Three in four concern a
finished run of a million episodes, and the others the run that is arriving.
"""

import shutil
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from random import Random

import numpy as np

from benchmarks.bench import Bench, say
from benchmarks.program import RUN, import_files, serving
from benchmarks.table import Figure, Row
from rollscope.client import Client
from rollscope.episodes import EpisodeQuery
from rollscope.errors import RollscopeError
from rollscope.groups import GroupQuery

_READERS = 20
_MIX = {"episode": 35, "episodes": 30, "groups": 10, "group": 10, "overview": 10, "runs": 5}
_ARRIVING = "arriving"
_QUIET_SECONDS = 40


@dataclass(frozen=True)
class _Request:
    kind: str
    seconds: float
    error: str | None


class _Reader:
    def __init__(self, api: Client, seed: str, links: dict[str, list[tuple[str, str]]]) -> None:
        self._api, self._rng, self._links = api, Random(seed), links

    def read_until(self, done: threading.Event) -> list[_Request]:
        requests: list[_Request] = []
        seconds = 0.0
        while not done.wait(self._rng.expovariate(1) - seconds):
            [kind] = self._rng.choices(list(_MIX), list(_MIX.values()))
            run = _ARRIVING if self._rng.random() < 0.25 else RUN
            start, error = time.perf_counter(), None
            try:
                self._ask(kind, run)
            except RollscopeError as failure:
                error = str(failure)
            seconds = time.perf_counter() - start
            requests.append(_Request(f"{kind} of {run}", seconds, error))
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


def measure(bench: Bench) -> Iterator[Row]:
    corpus = bench.million
    episodes, first_step = corpus.truth.episodes, corpus.files[0]
    begun = len(first_step.read_bytes().splitlines())
    with bench.scratch() as folder:
        data = shutil.copytree(corpus.store(), folder / "data")
        import_files(data, first_step, run=_ARRIVING, new=begun)
        with serving(data) as server:
            api = server.api
            links = {run: _warm(api, run) for run in (RUN, _ARRIVING)}
            upload = partial(
                import_files,
                folder / "client",
                corpus.folder,
                "--server",
                server.url,
                run=_ARRIVING,
            )
            busy = _read_during(
                api, links, "import", lambda: upload(new=episodes - begun, existing=begun)
            )
            _warm(api, _ARRIVING)
            pause = bench.scaled(_QUIET_SECONDS, 5)
            quiet = _read_during(api, links, "no import", lambda: time.sleep(pause))
    what = f"{_READERS} readers, each with a request a second, during an import of {corpus.size}"
    yield Row(f"{what}: p95", _p95(busy, ""), _p95(quiet, "no import, "), 3)
    errors = [request.error for request in busy + quiet if request.error]
    failed = Figure(len(errors), "", errors[0] if errors else "")
    yield Row("The same: failed requests", failed, under=1)


def _warm(api: Client, run: str) -> list[tuple[str, str]]:
    """Returns the ids of some episodes from all over the run, each with its group's."""
    api.runs()
    api.overview(run)
    page = api.episodes(run, EpisodeQuery(sort="metrics.kl", limit=2000))
    return [(one.id, one.group or "") for one in page.episodes]


def _read_during(
    api: Client, links: dict[str, list[tuple[str, str]]], phase: str, work: Callable[[], object]
) -> list[_Request]:
    done = threading.Event()
    with ThreadPoolExecutor(_READERS) as pool:
        readers = [_Reader(api, f"{phase} {n}", links) for n in range(_READERS)]
        reading = [pool.submit(reader.read_until, done) for reader in readers]
        try:
            work()
        finally:
            done.set()
    requests = [request for reader in reading for request in reader.result()]
    for kind in sorted({request.kind for request in requests}):
        say(f"{phase}, {kind}: p95 {_p95([one for one in requests if one.kind == kind], '')}")
    return requests


def _p95(requests: list[_Request], label: str) -> Figure:
    seconds = float(np.percentile([request.seconds for request in requests], 95))
    return Figure(seconds, "s", f"{label}{len(requests):,} requests")
