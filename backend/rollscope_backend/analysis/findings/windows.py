"""Finding the window of steps in which a series leaves its level.

A window must differ from the steps on both its sides, in one direction, so no steady rise or fall
is one. Values lie between 0 and 1, and the evidence is a Bernoulli log likelihood ratio with the
group as the unit. Unlike a z, that stays honest for a rare value.
"""

import math
from dataclasses import dataclass

import numpy as np

from rollscope_backend.analysis.findings.frame import Frame
from rollscope_db.columns import Floats, Integers, Mask

_FLANK_UNITS, _FLANK_BINS = 40, 8
_WIDTH_RATIO = 1.3
_LEAST_DISPERSION = 0.05
_TRIMMED = 0.1
_TRIMMED_MEAN = 0.62
"""Of a chi-square with one degree of freedom, without its highest tenth."""
_ONGOING_BONUS = 1.2
"""So that a rise and then a collapse is called a collapse, and not a peak."""


@dataclass(frozen=True)
class Window:
    start: int
    stop: int
    """Bins, the last excluded."""
    before: int
    after: int
    """Where its flanks begin and end."""
    sign: int
    evidence: float
    tests: int
    is_ongoing: bool


def log_ratio(sum_a: Floats, count_a: Floats, sum_b: Floats, count_b: Floats) -> Floats:
    """Of two rates against one, with the sign of a minus b."""

    def log_likelihood(hits: Floats, count: Floats) -> Floats:
        rate = np.clip(hits / np.maximum(count, 1), 1e-12, 1 - 1e-12)
        return hits * np.log(rate) + (count - hits) * np.log1p(-rate)

    ratio = log_likelihood(sum_a, count_a) + log_likelihood(sum_b, count_b)
    ratio -= log_likelihood(sum_a + sum_b, count_a + count_b)
    signed: Floats = np.maximum(ratio, 0) * np.sign(sum_a * count_b - sum_b * count_a)
    return signed


class Series:
    """The mean of each group, summed in bins of steps. `among` leaves out earlier incidents."""

    def __init__(self, frame: Frame, values: Floats, among: Mask, most_bins: int) -> None:
        of_episode, self._starts = frame.bins(most_bins)
        means, of_unit = frame.by_unit(values), of_episode[frame.firsts]
        used = among[frame.firsts] & (of_unit >= 0) & ~np.isnan(means)
        self._frame, self._means, self._of_unit = frame, means[used], of_unit[used]
        counts = np.bincount(self._of_unit)
        self._bins: Integers = np.flatnonzero(counts)
        self._counts = counts[self._bins].astype(np.float64)
        self._sums = np.bincount(self._of_unit, self._means)[self._bins]
        self._cumulative = [np.append(0, np.cumsum(one)) for one in (self._sums, self._counts)]

    def steps_of(self, start: int, stop: int) -> tuple[int, int]:
        """Return the first and the last training step of some bins."""
        ends = np.append(self._starts[1:], len(self._frame.steps)) - 1
        first, last = self._starts[self._bins[start]], ends[self._bins[stop - 1]]
        return int(self._frame.steps[first]), int(self._frame.steps[last])

    def dispersion(self) -> float:
        """The variance between neighbouring groups or steps, as a multiple of a coin's."""
        ordered = self._means[np.argsort(self._of_unit, kind="stable")]
        of_units = _dispersion(ordered, np.ones(len(ordered)), trim=False)
        of_bins = _dispersion(self._sums / self._counts, self._counts, trim=True)
        return max(of_units, of_bins, _LEAST_DISPERSION)

    def best_window(self, signs: tuple[int, ...], may_go_on: int = 0) -> Window | None:
        """`may_go_on` is the direction in which a window may last to the end, with one flank."""
        size, best, tests = len(self._bins), None, 0
        if size < 4:
            return None
        least = max(_FLANK_BINS, math.ceil(_FLANK_UNITS / self._counts.mean()))
        widths = np.unique(
            np.geomspace(1, size // 2, 2 + int(math.log(size, _WIDTH_RATIO))).round()
        )
        for width in widths.astype(np.int64).tolist():
            start = np.arange(1, size - width + 1)
            stop, flank = start + width, max(2 * width, least)
            before, after = np.maximum(start - flank, 0), np.minimum(stop + flank, size)
            inside = self._totals(start, stop)
            left = log_ratio(*inside, *self._totals(before, start))
            right = log_ratio(*inside, *self._totals(stop, after))
            for sign in signs:
                scores = np.minimum(sign * left, sign * right)
                scores[-1] = _ONGOING_BONUS * sign * left[-1] * (sign == may_go_on)
                at, tests = int(scores.argmax()), tests + len(scores)
                if best is None or scores[at] > best[0]:
                    best = (scores[at], start[at], stop[at], before[at], after[at], sign)
        assert best
        score, first, last, begin, end, sign = float(best[0]), *map(int, best[1:])
        evidence = score / (_ONGOING_BONUS if last == size else 1)
        first, last = self._sharpened(first, last, begin, end, sign, may_go_on)
        return (
            Window(first, last, begin, end, sign, evidence, tests, last == size)
            if score > 0
            else None
        )

    def _sharpened(
        self, start: int, stop: int, before: int, after: int, sign: int, may_go_on: int
    ) -> tuple[int, int]:
        """Only some widths were tried, so move each edge to where the contrast is greatest."""
        whole = self._totals(np.array([before]), np.array([after]))

        def best(starts: Integers, stops: Integers) -> tuple[int, int]:
            starts, stops = np.broadcast_arrays(starts, stops)
            hits, count = self._totals(starts, stops)
            at = (sign * log_ratio(hits, count, whole[0] - hits, whole[1] - count)).argmax()
            return int(starts[at]), int(stops[at])

        reach, last = (
            (stop - start) // 2 + 1,
            after - (sign != may_go_on or after < len(self._bins)),
        )
        for _ in range(2):
            start, stop = best(np.arange(max(start - reach, before + 1), stop), np.array(stop))
            start, stop = best(
                np.array(start), np.arange(start + 1, max(min(stop + reach, last), stop) + 1)
            )
        return start, stop

    def _totals(self, start: Integers, stop: Integers) -> tuple[Floats, Floats]:
        sums, counts = (one[stop] - one[start] for one in self._cumulative)
        return sums, counts


def _dispersion(means: Floats, counts: Floats, *, trim: bool) -> float:
    a, b = means[:-1], means[1:]
    squares = np.sort((a - b) ** 2 / (1 / counts[:-1] + 1 / counts[1:]))
    coins = (a * (1 - b) + b * (1 - a)) / 2
    if trim:  # The edges of an incident are no noise.
        squares = squares[: -max(int(_TRIMMED * len(squares)), 2)] / _TRIMMED_MEAN
    return float(squares.mean() / coins.mean()) if len(squares) and coins.any() else 0.0
