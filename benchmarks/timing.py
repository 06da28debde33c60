"""Clocks, and the baseline called parse."""

import json
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


def wall(action: Callable[[], T]) -> tuple[T, float]:
    start = time.perf_counter()
    return action(), time.perf_counter() - start


def cpu(action: Callable[[], T]) -> tuple[T, float]:
    start = time.process_time()
    return action(), time.process_time() - start


def cpu_of_each(action: Callable[[T], object], items: Iterable[T]) -> float:
    start = time.process_time()
    for item in items:
        action(item)
    return time.process_time() - start


def interleaved_medians(trials: Sequence[Callable[[], float]], rounds: int) -> list[float]:
    """Taking turns spreads the machine's other work evenly over the trials."""
    results = [[trial() for trial in trials] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*results, strict=True)]


def parse_seconds(files: Iterable[Path]) -> float:
    """CPU time of `json.loads` on each line, results discarded. Reading is not counted."""
    seconds = 0.0
    for path in files:
        with path.open(encoding="utf-8") as file:
            while lines := file.readlines(8 << 20):
                seconds += cpu_of_each(json.loads, lines)
    return seconds
