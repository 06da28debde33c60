"""What `Logger.add` costs a loop that makes 100 episodes a second in pure Python.

Such a loop wants the interpreter all the time, so it also waits whenever one of the logger's
threads has it. The loop reads the clock without pause, and counts each gap as time lost.
"""

import json
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from benchmarks.bench import Bench
from benchmarks.program import serving
from benchmarks.table import Figure, Row, expect
from rollscope.logging.logger import Logger

_EPISODE_SECONDS = 0.01
_GAP_SECONDS = 20e-6
_ROUNDS = 3


@dataclass
class _Loop:
    seconds: float = 0
    adding: float = 0
    gaps: float = 0
    cpu_of_other_threads: float = 0

    def run(self, rows: list[dict[str, Any]], add: Callable[[dict[str, Any]], object]) -> None:
        clock = time.perf_counter
        others, start = time.process_time() - time.thread_time(), clock()
        now = start
        for row in rows:
            end = now + _EPISODE_SECONDS
            while now < end:
                before, now = now, clock()
                if now - before > _GAP_SECONDS:
                    self.gaps += now - before
            add(row)
            before, now = now, clock()
            self.adding += now - before
        self.seconds += now - start
        self.cpu_of_other_threads += time.process_time() - time.thread_time() - others

    def percent(self, seconds: float) -> float:
        return 100 * seconds / self.seconds


def measure(bench: Bench) -> Iterator[Row]:
    lines = chain.from_iterable(path.read_bytes().splitlines() for path in bench.small.files)
    rows = [json.loads(line) for line in islice(lines, bench.scaled(600, 200))]
    bare, logging = _Loop(), _Loop()
    with bench.scratch() as folder, serving(folder / "data") as server:
        with Logger("logged", server.url, "", spool=folder / "spool") as log:
            for _ in range(_ROUNDS):
                bare.run(rows, id)
                logging.run(rows, log.add)
                log.flush()
        expect("Logged episodes", server.api.run("logged").episodes, _ROUNDS * len(rows))
    adding = logging.percent(logging.adding)
    waiting = max(0, logging.percent(logging.gaps) - bare.percent(bare.gaps))
    yield Row("`Logger.add` at 100 episodes a second", Figure(adding, "%", "of the loop"), under=1)
    yield Row("The same, with the loop's waits for its threads", Figure(adding + waiting, "%"))
    threads = logging.percent(logging.cpu_of_other_threads)
    yield Row("The same: CPU of its threads", Figure(threads, "%", "of a core"))
