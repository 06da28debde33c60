"""Where each task ended up in a run, and how that differs between two runs."""

import numpy as np

from rollscope.tasks import Measure, Standing
from rollscope_backend.analysis.effects import mean_interval
from rollscope_backend.analysis.moments import whole_or_none
from rollscope_backend.analysis.visits import Visits

_ROUNDING = 1e-12


class Standings:
    """Each task's mean over the last third of its visits, or over all if none has a step."""

    def __init__(self, visits: Visits, by: Measure) -> None:
        values = visits.reward if by == "reward" else visits.success
        count, _, late = visits.thirds(visits.count(values) > 0)
        self.visits = visits
        self._chosen = late | (np.isnan(visits.step) & (count == 0)[visits.task])
        self._count, self.value = visits.mean(values, self._chosen)

    def of(self, task: int) -> Standing:
        own = self.visits.of_task(task)
        steps = self.visits.step[own[self._chosen[own]]]
        value, count = float(self.value[task]), int(self._count[task])
        return Standing(value, count, whole_or_none(steps[0]), whole_or_none(steps[-1]))


class Changes:
    """Arrays have one item for each task that has a standing in both runs."""

    def __init__(self, baseline: Standings, other: Standings) -> None:
        keys, before, after = np.intersect1d(
            baseline.visits.keys, other.visits.keys, assume_unique=True, return_indices=True
        )
        self.shared = len(keys)
        change = other.value[after] - baseline.value[before]
        # The same rewards summed in another order are no change.
        change[np.abs(change) <= _ROUNDING * np.abs(baseline.value[before])] = 0
        known = ~np.isnan(change)
        self.keys, self.change = keys[known], change[known]
        self.in_baseline, self.in_other = before[known], after[known]

    def interval(self) -> tuple[float | None, float | None, float | None]:
        """The mean change, and the ends of its 95% interval."""
        return mean_interval(self.change) if len(self.change) else (None, None, None)
