"""Whether a feature goes with the reward among peers, and whether it changes over training."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rollscope_backend.analysis.findings.frame import Frame
from rollscope_backend.analysis.moments import means
from rollscope_db.columns import Floats, Integers, Mask

MIN_SETS = 5
"""The fewest groups, each with a signal and a difference in the feature, that a test needs."""

_MIN_TASKS = 3
_TINY = 1e-12


def p_of(z: float) -> float:
    """Two-sided."""
    return math.erfc(abs(z) / math.sqrt(2))


def centred(values: Floats, sets: Integers) -> Floats:
    """Subtract each set's mean. The result is 0 for an unknown value, and outside every set."""
    mean = np.append(means(values, sets, int(sets.max(initial=-1)) + 1)[1], np.nan)
    difference: Floats = values - mean[sets]
    difference[np.isnan(difference)] = 0
    return difference


@dataclass(frozen=True)
class Pay:
    z: float = 0.0
    """For significance: cautious where groups disagree, or where a few rare winners decide."""
    strength: float = 0.0
    """For ranking: the plain z of a permutation test, which grows with the variance explained."""


class PayTest:
    """The within-group covariance of a feature and the advantage, given some other features."""

    def __init__(
        self, frame: Frame, among: Mask, given: Sequence[Floats] = (), *, exactly: bool = False
    ) -> None:
        """`exactly` scales all groups alike, so that a term of the reward in `given` cancels."""
        is_used = among & np.append(frame.has_signal, False)[frame.peers]
        self._used = np.flatnonzero(is_used)
        self._sets = np.unique(frame.peers[is_used], return_inverse=True)[1]
        self._task, self._size = frame.task[is_used], np.bincount(self._sets)
        self._tasks_needed = min(_MIN_TASKS, len(np.unique(self._task)))
        self._reward = centred(frame.reward[is_used], self._sets)
        spread = np.sqrt(self._total(self._reward**2) / np.maximum(self._size, 1))
        columns = [centred(one[is_used], self._sets) for one in given]
        self._basis = orthonormal(columns, len(self._used))
        scale = spread.max(initial=0) if exactly else spread[self._sets]
        self._advantage = self._rest(self._reward / np.maximum(scale, _TINY))
        n = self._size
        self._second = self._total(self._advantage**2) / np.maximum(n - 1, 1)
        self._third = self._total(self._advantage**3) * n / np.maximum((n - 1) * (n - 2), 1)

    @property
    def sets(self) -> int:
        return len(self._size)

    def __call__(self, values: Floats) -> Pay:
        plain = centred(values[self._used], self._sets)
        varies = np.abs(plain) > _TINY
        if np.count_nonzero(np.bincount(self._sets[varies])) < MIN_SETS:
            return Pay()
        x = self._rest(plain)
        square = x * x
        products, squares = self._total(x * self._advantage), self._total(square)
        total, shuffled = products.sum(), squares @ self._second
        if shuffled < 1e-9 or len(np.unique(self._task[varies])) < self._tasks_needed:
            return Pay()
        spread = products - squares * total / squares.sum()
        variance = max(shuffled, spread @ spread)
        z, skew = total / math.sqrt(variance), self._total(square * x) @ self._third / shuffled
        if (u := skew * total / variance) > 1e-3:  # Take a Poisson tail in place of a normal one.
            z *= math.sqrt(2 * ((1 + u) * math.log1p(u) - u)) / u
        return Pay(float(z), float(total / math.sqrt(shuffled)))

    def gap(self, flags: Floats) -> float:
        """The reward of the episodes with a flag minus that of their peers, by regression."""
        x = centred(flags[self._used], self._sets)
        return float(x @ self._reward / max(float(x @ x), _TINY))

    def correlation(self, values: Floats) -> float:
        """Of the feature and the reward, within groups."""
        x = centred(values[self._used], self._sets)
        return float(
            x @ self._reward / max(math.sqrt((x @ x) * (self._reward @ self._reward)), _TINY)
        )

    def _total(self, values: Floats) -> Floats:
        return np.bincount(self._sets, values, len(self._size)).astype(np.float64)

    def _rest(self, values: Floats) -> Floats:
        return values - self._basis @ (values @ self._basis)


class TrendTest:
    """A feature's covariance with the step, given some other features. The group is the unit.

    Where tasks recur, each is compared with itself, so that a new mix of tasks is not a trend.
    """

    def __init__(
        self,
        frame: Frame,
        among: Mask,
        given: Sequence[Floats] = (),
        strata: Integers | None = None,
    ) -> None:
        self._used = np.flatnonzero(among & (frame.place >= 0))
        place, task = (frame.place[self._used] + 1).astype(np.float64), frame.task[self._used] + 1
        self._unit = np.unique(frame.unit[self._used], return_inverse=True)[1]
        recurs = len(place) and np.mean(np.abs(centred(place, task)) > _TINY) > 0.5
        self._strata = task if recurs else np.zeros_like(task)
        if strata is not None:
            pairs = self._strata * (strata.max(initial=0) + 1) + strata[self._used]
            self._strata = np.unique(pairs, return_inverse=True)[1]
        columns = [centred(one[self._used], self._strata) for one in given]
        self._basis = orthonormal(columns, len(self._used))
        # The logarithm is for what is learned in the first few steps of a long run.
        self._scores = [self._rest(centred(one, self._strata)) for one in (place, np.log(place))]
        pairs = np.unique(self._strata * (len(place) + 1) + self._unit)
        units = np.bincount(pairs // (len(place) + 1))[self._strata]
        self._freedom = np.sqrt(units / np.maximum(units - 1, 1))

    def __call__(self, values: Floats) -> float:
        """Return the z, which is positive for a rise. It is the larger of two."""
        x = self._rest(centred(values[self._used], self._strata))
        return max((self._z(x, score) for score in self._scores), key=abs)

    def _z(self, x: Floats, score: Floats) -> float:
        rest = x - score * (x @ score) / max(float(score @ score), _TINY)
        products = np.bincount(self._unit, rest * score * self._freedom)
        variance = max(products @ products, (x @ x) * (score @ score) / max(len(x), 1))
        return float(x @ score / math.sqrt(variance)) if variance > 1e-9 else 0.0

    def _rest(self, values: Floats) -> Floats:
        return values - self._basis @ (values @ self._basis)


def orthonormal(columns: Sequence[Floats], size: int) -> Floats:
    if not (columns and size):
        return np.zeros((size, 0))
    left, singular, _ = np.linalg.svd(np.column_stack(columns), full_matrices=False)
    basis: Floats = left[:, singular > 1e-6]
    return basis
