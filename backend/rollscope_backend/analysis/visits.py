"""A split's episodes gathered into visits: one task at one training step."""

from dataclasses import dataclass

import numpy as np

from rollscope.model import Split
from rollscope_backend.analysis.moments import means
from rollscope_db.columns import NO_KEY, Columns, Floats, Integers, Mask


@dataclass(frozen=True)
class Visits:
    """Ordered by task, then by step. A task's episodes with no step make its first visit."""

    keys: Integers
    """One for each task, ascending."""
    task: Integers
    step: Floats
    """One for each visit."""
    rows: Integers
    """The episodes' indexes in the columns, visit after visit."""
    visit: Integers
    reward: Floats
    success: Floats
    """One for each of `rows`. A partial episode has neither reward nor success."""
    without_task: int

    def count(self, values: Floats) -> Integers:
        """How many episodes of each visit have a value."""
        return np.bincount(self.visit[~np.isnan(values)], minlength=len(self.task))

    def thirds(self, usable: Mask) -> tuple[Integers, Mask, Mask]:
        """Each task's number of usable visits with a step, and their first and last third."""
        usable = usable & ~np.isnan(self.step)
        count = np.bincount(self.task[usable], minlength=len(self.keys))
        place = np.cumsum(usable) - 1 - (np.cumsum(count) - count)[self.task]
        third = -(-count // 3)
        early = usable & (place < third[self.task])
        return count, early, usable & (place >= (count - third)[self.task])

    def mean(self, values: Floats, chosen: Mask) -> tuple[Integers, Floats]:
        """Each task's count and mean of the values in the chosen visits."""
        return means(values, np.where(chosen, self.task, -1)[self.visit], len(self.keys))

    def of_task(self, task: int) -> Integers:
        return np.arange(*np.searchsorted(self.task, [task, task + 1]))


def find_visits(columns: Columns, split: Split) -> Visits:
    here = columns.labels["split"].equals(split)
    rows = np.flatnonzero(here & (columns.keys["task_key"] != NO_KEY))
    keys, task = np.unique(columns.keys["task_key"][rows], return_inverse=True)
    known = np.nan_to_num(columns.numbers["train_step"][rows], nan=-np.inf)
    steps = np.unique(known)
    pairs = task * len(steps) + np.searchsorted(steps, known)
    order = np.argsort(pairs, kind="stable")
    rows, begins = rows[order], np.diff(pairs[order], prepend=-1) != 0
    partial = columns.numbers["partial"][rows] == 1
    return Visits(
        keys=keys,
        task=task[order[begins]],
        step=columns.numbers["train_step"][rows[begins]],
        rows=rows,
        visit=np.cumsum(begins) - 1,
        reward=np.where(partial, np.nan, columns.numbers["reward"][rows]),
        success=np.where(partial, np.nan, columns.numbers["success"][rows]),
        without_task=int(here.sum()) - len(rows),
    )
