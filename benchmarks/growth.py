"""Rows that hold when time and memory grow no faster than the data."""

from collections.abc import Iterator
from dataclasses import dataclass

from benchmarks.table import Figure, Row, digits
from benchmarks.usage import Usage


@dataclass(frozen=True)
class Sized:
    label: str
    size: float
    usage: Usage


def growth(what: str, small: Sized, large: Sized, floor: Usage | None = None) -> Iterator[Row]:
    """`floor` is the use for next to no data. It hides growth, so a ratio without it is added."""
    limit, floor = large.size / small.size, floor or Usage()
    for name, unit, least, (less, more) in (
        ("CPU", "s", floor.cpu, (small.usage.cpu, large.usage.cpu)),
        ("peak memory", "MB", floor.megabytes, (small.usage.megabytes, large.usage.megabytes)),
    ):
        label = large.label
        if 0 < least < min(less, more):
            label += (
                f"; {digits((more - least) / (less - least))}x above a fixed {Figure(least, unit)}"
            )
        yield Row(
            f"{what}, {name}", Figure(more, unit, label), Figure(less, unit, small.label), limit
        )
