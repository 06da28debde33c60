"""Reading a log that has grown: while following it, and by importing it again."""

import itertools
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec
import psutil

from benchmarks.bench import Bench
from benchmarks.program import ROLLSCOPE, RUN, environment_for, import_files, stop
from benchmarks.table import BenchError, Figure, Row, expect
from rollscope.imports import Import

_APPENDS = 15
_LINES = 8
"""About 24 KB."""


def measure(bench: Bench) -> Iterator[Row]:
    small, large = (_followed(bench, episodes) for episodes in (2_000, 200_000))
    for what, measured, baseline in zip(("CPU", "bytes written"), large, small, strict=True):
        yield Row(f"A followed append of {_LINES} episodes, {what}", measured, baseline, 2)
    yield _imported_again(bench)


def _followed(bench: Bench, episodes: int) -> tuple[Figure, Figure]:
    """Return the mean CPU time of an append, and the median of what it writes."""
    with bench.scratch() as folder:
        log, count, rest = _log_without(bench, episodes, folder, _APPENDS * _LINES)
        size = f"at {log.stat().st_size / 1e6:,.0f} MB"
        command = [ROLLSCOPE, "import", str(log), "--run", RUN, "--watch", "--json"]
        settings = environment_for(folder / "data", None) | {
            "ROLLSCOPE_FOLLOW_POLL_SECONDS": "0.05"
        }
        pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
        with subprocess.Popen(command, env=settings, stdout=pipe, stderr=nowhere) as follower:
            assert follower.stdout
            try:
                process, uses = psutil.Process(follower.pid), []
                for start in range(0, len(rest) + 1, _LINES):
                    if not (printed := follower.stdout.readline()):
                        raise BenchError("The follower stopped.")
                    report = msgspec.json.decode(printed, type=Import).report
                    expect("Episodes", report.new, count + start)
                    time.sleep(0.1)
                    uses.append((sum(process.cpu_times()[:2]), process.io_counters().write_chars))
                    with log.open("ab") as file:
                        file.writelines(rest[start : start + _LINES])
            finally:
                stop(follower)
    written = statistics.median(after[1] - before[1] for before, after in itertools.pairwise(uses))
    cpu = (uses[-1][0] - uses[0][0]) / (len(uses) - 1)
    return Figure(cpu, "s", size), Figure(written / 1000, "KB", size)


def _imported_again(bench: Bench) -> Row:
    with bench.scratch() as folder:
        log, count, rest = _log_without(bench, 35_000, folder, bench.scaled(350))
        size, data = f"{log.stat().st_size / 1e6:,.0f} MB", folder / "data"
        (one := folder / "one.jsonl").write_bytes(rest[0])
        import_files(data, one, new=1, run="start-up")
        start_up = min(
            import_files(data, one, new=0, existing=1, run="start-up").cpu for _ in range(3)
        )
        first = import_files(data, log, new=count).cpu - start_up
        with log.open("ab") as file:
            file.writelines(rest)
        again = import_files(data, log, new=len(rest), existing=count).cpu - start_up
    what = f"Importing a {size} log again after it grew by 1%, CPU less start-up"
    return Row(what, Figure(max(again, 0), "s"), Figure(first, "s", "the first time"), 0.1)


def _log_without(
    bench: Bench, episodes: int, folder: Path, last: int
) -> tuple[Path, int, list[bytes]]:
    """Copy a log without its last lines. Return it, its number of lines, and those left out."""
    corpus = bench.corpus(episodes, one_file=True)
    count, log = max(corpus.truth.episodes - last, 1), folder / "log.jsonl"
    with corpus.files[0].open("rb") as source, log.open("wb") as target:
        target.writelines(itertools.islice(source, count))
        return log, count, list(source)
