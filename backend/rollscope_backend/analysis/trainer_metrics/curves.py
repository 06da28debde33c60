"""Joining a run's logs into curves, each under a name of its own."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, takewhile

import numpy as np
from numpy.typing import NDArray

from rollscope_backend.analysis.trainer_metrics.restarts import standing
from rollscope_db.metric_points import Points, concatenate

Place = tuple[str, ...]

_FLOAT32_ERROR = 1e-6


@dataclass(frozen=True)
class Log:
    """What one writer logged."""

    format: str
    place: Place
    written_at: float
    points: Points


@dataclass(frozen=True)
class Curve:
    tag: str
    """The name that the trainer gave it."""
    format: str
    place: Place
    steps: NDArray[np.int64]
    values: NDArray[np.float64]
    superseded: int


def curves_of(logs: Sequence[Log]) -> dict[str, Curve]:
    """Return the curves in order of name."""
    by_tag: defaultdict[str, list[Curve]] = defaultdict(list)
    for (kind, place), together in _by_place(logs).items():
        for curve in _curves(kind, place, together):
            _add(by_tag[curve.tag], curve)
    named = {tag: same[0] for tag, same in by_tag.items() if len(same) == 1}
    for tag, same in by_tag.items():
        if len(same) > 1:
            for curve, label in zip(same, _labels([one.place for one in same]), strict=True):
                name = wanted = "/".join([*label, tag])
                copies = 1
                while name in named:
                    name = f"{wanted} ({(copies := copies + 1)})"
                named[name] = curve
    return dict(sorted(named.items()))


def thinned(values: NDArray[np.float64], limit: int) -> NDArray[np.intp]:
    """Choose at most `limit` points: the ends, and each stretch's extremes and first NaN."""
    if len(values) <= limit:
        return np.arange(len(values))
    is_finite = np.isfinite(values)
    stretches = (limit - 2) // (2 if is_finite.all() else 3)
    low, high = np.where(is_finite, values, np.inf), np.where(is_finite, values, -np.inf)
    chosen = {0, len(values) - 1}
    for start, stop in pairwise(np.linspace(0, len(values), stretches + 1).astype(int).tolist()):
        found = [low[start:stop].argmin(), high[start:stop].argmax()]
        if not is_finite[start:stop].all():
            found.append(is_finite[start:stop].argmin())
        chosen.update(start + int(index) for index in found)
    return np.array(sorted(chosen))


def _by_place(logs: Iterable[Log]) -> dict[tuple[str, Place], list[Log]]:
    """A place that only lacks the first folders of one other is that other, imported alone."""
    ordered = sorted(logs, key=lambda log: (log.written_at, log.points.steps[0]))
    places = {(log.format, log.place) for log in ordered}
    tails = {(kind, place[n:]) for kind, place in places for n in range(1, len(place) + 1)}
    fuller: defaultdict[tuple[str, Place], list[Place]] = defaultdict(list)
    for kind, place in places - tails:
        for n in range(len(place) + 1):
            fuller[kind, place[n:]].append(place)
    found = defaultdict(list)
    for log in ordered:
        fitting = fuller[log.format, log.place]
        found[log.format, fitting[0] if len(fitting) == 1 else log.place].append(log)
    return found


def _curves(kind: str, place: Place, logs: Sequence[Log]) -> Iterator[Curve]:
    points = logs[0].points if len(logs) == 1 else concatenate(log.points for log in logs)
    kept = standing(points, [len(log.points) for log in logs])
    steps, values = points.steps[kept], points.values[kept]
    bounds = np.searchsorted(points.series[kept], np.arange(len(points.names) + 1)).tolist()
    logged = np.bincount(points.series, minlength=len(points.names)).tolist()
    for tag, (start, stop), count in zip(points.names, pairwise(bounds), logged, strict=True):
        if stop > start:
            superseded = count - (stop - start)
            yield Curve(tag, kind, place, steps[start:stop], values[start:stop], superseded)


def _add(same: list[Curve], curve: Curve) -> None:
    """A trainer that logs to two formats at once has one curve, if they agree where they meet."""
    for index, other in enumerate(same):
        if other.format == curve.format:
            continue
        _, mine, theirs = np.intersect1d(curve.steps, other.steps, True, return_indices=True)
        # One format may be unable to tell NaN from an infinity.
        ours, others = (
            np.where(np.isfinite(one), one, np.nan)
            for one in (curve.values[mine], other.values[theirs])
        )
        if len(mine) and np.allclose(ours, others, _FLOAT32_ERROR, 0, equal_nan=True):
            steps, first = np.unique(np.append(other.steps, curve.steps), return_index=True)
            values = np.append(other.values, curve.values)[first]
            same[index] = replace(other, steps=steps, values=values)
            return
    same.append(curve)


def _labels(places: Sequence[Place]) -> list[Place]:
    """Return each place without the first and last parts that all have."""
    start = _common_length(places)
    end = _common_length([place[start:][::-1] for place in places])
    return [place[start : len(place) - end] for place in places]


def _common_length(places: Sequence[Place]) -> int:
    return len(list(takewhile(lambda parts: len(set(parts)) == 1, zip(*places, strict=False))))
