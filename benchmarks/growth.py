"""Rows that hold when time and memory grow no faster than the data."""

from collections.abc import Iterator
from dataclasses import dataclass

from benchmarks.table import Figure, Row
from benchmarks.usage import Usage


@dataclass(frozen=True)
class Sized:
    label: str
    size: float
    usage: Usage


def growth(what: str, small: Sized, large: Sized, floor: Usage | None = None) -> Iterator[Row]:
    """`floor` is the use for next to no data. It is named, since it hides some of the growth."""
    limit, floor = large.size / small.size, floor or Usage()
    for name, unit, least, (less, more) in (
        ("CPU", "s", floor.cpu, (small.usage.cpu, large.usage.cpu)),
        ("peak memory", "MB", floor.megabytes, (small.usage.megabytes, large.usage.megabytes)),
    ):
        fixed = f"; {Figure(least, unit)} is fixed" if least else ""
        measured, baseline = (
            Figure(more, unit, large.label),
            Figure(less, unit, small.label + fixed),
        )
        yield Row(f"{what}, {name}", measured, baseline, limit)
