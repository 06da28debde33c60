"""Which points of a job's logs still stand after its restarts.

A segment is a stretch of one log in which no series goes back. Later segments decide what is left
of an earlier one.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from rollscope_db.metric_points import Points

_NEVER = np.iinfo(np.int64).max
_MOST_RESTARTS = 1000
"""A log that goes back more often than this is merely out of order."""


def standing(points: Points, sizes: Sequence[int]) -> NDArray[np.intp]:
    """Return the indices of the points that stand, by series and then by step.

    `points` joins the logs, oldest first, and `sizes` are their lengths.
    """
    is_kept = np.ones(len(points), bool)
    later = _Later(len(points.names))
    for start, stop in reversed(list(pairwise(_segment_bounds(points, sizes)))):
        is_kept[start:stop] = ~later.abandons(points[start:stop])
    kept = np.flatnonzero(is_kept)
    kept = kept[np.lexsort((points.steps[kept], points.series[kept]))]
    # The sort is stable, so the last of the points at one step was written last.
    differs = (np.diff(points.series[kept]) != 0) | (np.diff(points.steps[kept]) != 0)
    return kept[np.flatnonzero(np.append(differs, True))]


def _segment_bounds(points: Points, sizes: Sequence[int]) -> list[int]:
    bounds = [0]
    for size in sizes:
        start = bounds[-1]
        log = points[start : start + size]
        order = np.argsort(log.series, kind="stable")
        goes_back = (np.diff(log.series[order]) == 0) & (np.diff(log.steps[order]) < 0)
        before, after = order[:-1][goes_back], order[1:][goes_back]
        cuts = [0]
        for index in np.argsort(after):
            if before[index] >= cuts[-1]:
                cuts.append(int(after[index]))
                if len(cuts) > _MOST_RESTARTS:
                    cuts = [0]
                    break
        bounds += [start + cut for cut in (*cuts[1:], size)]
    return bounds


class _Later:
    """What the segments seen so far, which are the later ones, hold of each series."""

    def __init__(self, series: int) -> None:
        self._first = np.full(series, _NEVER)
        self._counts = np.zeros(series, np.int64)

    def abandons(self, segment: Points) -> NDArray[np.bool_]:
        """Return which points of the next earlier segment are stale, and take note of it."""
        present, series, counts = np.unique(segment.series, return_inverse=True, return_counts=True)
        first, steps = self._first[present], segment.steps
        is_behind = steps >= first[series]
        went_back = np.bincount(series[is_behind], minlength=len(present)) > 0
        went_on = (first != _NEVER) & ~went_back
        if 2 * counts[went_back].sum() >= len(segment) and went_back.sum() > went_on.sum():
            # The job restarted. Its densest series dates that, for those not yet logged again.
            # Position matters too, because a series may count something else than steps.
            clock = np.where(went_back, counts, 0).argmax()
            cut = int((is_behind & (series == clock)).argmax())
            is_behind[cut:] |= steps[cut:] >= first[clock]
        else:
            # A single point, as from a separate evaluation, replaces only its own step.
            is_rewritten = np.bincount(series[steps == first[series]], minlength=len(present)) > 0
            is_behind &= (is_rewritten & (self._counts[present] > 1))[series]
        np.minimum.at(self._first, segment.series, steps)
        self._counts[present] += counts
        return is_behind
