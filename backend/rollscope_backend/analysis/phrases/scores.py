"""How strongly having a phrase goes with the training step, and with the reward within a group.

A longer text holds more of every phrase, and length goes with both. So each of the two is first
stripped of whatever length predicts, and a phrase is scored against what is left.
"""

from dataclasses import dataclass

import numpy as np

from rollscope_db.columns import Floats, Integers, Mask

_LENGTH_KNOTS = 9
_EPISODES_PER_KNOT = 40

MAX_EPISODES = 60_000
"""The size of the largest sample."""


@dataclass(frozen=True)
class Sample:
    """Ordered by task and then by group. An episode with none is a task or a group of its own."""

    texts: list[bytes]
    group: Integers
    task: Integers
    reward: Floats
    step: Floats
    references: dict[int, str]
    """By task."""


@dataclass(frozen=True)
class Scores:
    """One item per phrase. `trend` and `reward` are z scores."""

    episodes: Integers
    tasks: Integers
    trend: Floats
    reward: Floats


class Scorer:
    def __init__(self, sample: Sample, lengths: Integers) -> None:
        self._sample = sample
        basis = _spline_basis(lengths)
        strata = sample.task if _tasks_recur(sample) else np.zeros_like(sample.task)
        self._step = _residuals(sample.step, strata, basis)
        self._reward = _residuals(sample.reward, sample.group, basis)
        self._size = np.bincount(sample.group)
        self._step_by_group = np.bincount(sample.group, self._step)
        self._reward_squares = np.bincount(sample.group, self._reward**2)

    def score(self, phrase: Integers, episode: Integers) -> Scores:
        """The arguments list which episode has which phrase: sorted, and each pair once."""
        group = self._sample.group[episode]
        is_new = np.diff(phrase, prepend=-1) != 0
        starts = np.flatnonzero(is_new | (np.diff(group, prepend=-1) != 0))
        of_phrase, of_group = phrase[starts], group[starts]

        def total(by_group: Floats) -> Floats:
            return np.bincount(of_phrase, by_group).astype(np.float64)

        episodes = np.bincount(phrase)
        tasks = np.bincount(phrase[is_new | (np.diff(self._sample.task[episode], prepend=-1) != 0)])

        # Each variance is the larger of two: one that treats groups as the independent units, and
        # one from shuffling. The first alone is too small for a rare phrase.
        sums, share = np.add.reduceat(self._step[episode], starts), episodes / len(self._step)
        whole = self._step_by_group
        clustered = (
            total(sums**2) - 2 * share * total(sums * whole[of_group]) + share**2 * (whole @ whole)
        )
        shuffled = share * (1 - share) * (self._step @ self._step)
        trend = _z(total(sums), np.maximum(clustered, shuffled))

        sums = np.add.reduceat(self._reward[episode], starts)
        k, n = np.diff(starts, append=len(episode)), self._size[of_group]
        shuffled = total(k * (n - k) / np.maximum(n * (n - 1), 1) * self._reward_squares[of_group])
        return Scores(episodes, tasks, trend, _z(total(sums), np.maximum(total(sums**2), shuffled)))


def _z(sums: Floats, variances: Floats) -> Floats:
    return np.where(variances > 1e-9, sums / np.sqrt(np.maximum(variances, 1e-9)), 0.0)


def _tasks_recur(sample: Sample) -> bool:
    """If they do, a change in the mix of tasks must not pass for a change in the policy."""
    return bool(np.mean(_centred(sample.step, sample.task, ~np.isnan(sample.step)) != 0) > 0.5)


def _spline_basis(lengths: Integers) -> Floats:
    """A basis for piecewise linear functions of log length."""
    size = np.log1p(lengths)
    count = min(_LENGTH_KNOTS, max(len(size) // _EPISODES_PER_KNOT, 1))
    knots = np.unique(np.quantile(size, np.linspace(0, 1, count, endpoint=False)))
    basis: Floats = np.maximum(size[:, None] - knots, 0)
    return basis


def _centred(values: Floats, strata: Integers, known: Mask) -> Floats:
    values = np.where(known, values, 0)
    centre = np.bincount(strata, values) / np.maximum(np.bincount(strata, known), 1)
    return np.where(known, values - centre[strata], 0.0)


def _residuals(values: Floats, strata: Integers, basis: Floats) -> Floats:
    """Least squares on the curves and a constant per stratum. 0 where the value is missing."""
    known = ~np.isnan(values)
    y = _centred(values, strata, known)
    x = np.column_stack([_centred(column, strata, known) for column in basis.T])
    rest: Floats = y - x @ np.linalg.lstsq(x, y, rcond=1e-9)[0]
    # If the values are equal, or length explains them fully, the residual is rounding error.
    if np.abs(rest).max() <= 1e-9 * np.abs(values[known]).max(initial=0):
        return np.zeros_like(rest)
    return rest / float(np.abs(rest).max())
