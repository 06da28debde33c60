"""The task map and a comparison on synthetic columns, beside one sort of the same column.

python benchmarks/tasks.py
"""

import time
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from rollscope_backend.analysis.learning import KINDS, Learning
from rollscope_backend.analysis.standings import Changes, Standings
from rollscope_backend.analysis.visits import find_visits
from rollscope_db.columns import Columns, Labels

T = TypeVar("T")

_EPISODES = 1_000_000


def timed(action: Callable[[], T]) -> tuple[T, float]:
    start = time.process_time()
    return action(), time.process_time() - start


def flat_run(tasks: int, steps: int, group: int) -> Columns:
    """Each task has its own rate of success, which never changes."""
    random = np.random.default_rng(0)
    task = np.repeat(random.permutation(_EPISODES // group) % tasks, group)
    numbers = {
        "train_step": (np.arange(_EPISODES) * steps // _EPISODES).astype(np.float64),
        "reward": (random.random(_EPISODES) < random.random(tasks)[task]).astype(np.float64),
        "success": np.full(_EPISODES, np.nan),
        "partial": np.zeros(_EPISODES),
    }
    keys = {"task_key": random.integers(1, 2**62, tasks)[task]}
    return Columns(keys, numbers, {"split": Labels(np.zeros(_EPISODES, np.int32), ("train",))}, {})


def measure(tasks: int, steps: int, group: int) -> None:
    columns = flat_run(tasks, steps, group)
    _, unit = timed(lambda: np.argsort(columns.keys["task_key"], kind="stable"))
    found, first = timed(lambda: Learning(find_visits(columns, "train"), None))
    _, page = timed(lambda: [(found.cells(task), found.ends(task)) for task in found.order[:50]])
    _, both = timed(lambda: Changes(*(Standings(found.visits, "reward") for _ in range(2))))
    costs = {"map": first, "page": page, "comparison": both}
    words = (
        f"{name} {cost * 1000:.0f} ms ({cost / unit:.2f} x sort)" for name, cost in costs.items()
    )
    false = np.isin(found.kind, [KINDS.index("learned"), KINDS.index("regressed")]).sum()
    print(f"{tasks:,} tasks, {steps:,} steps: {', '.join(words)}; {false} false trends")


if __name__ == "__main__":
    for shape in ((50_000, 1000, 4), (500, 5000, 8), (1_000_000, 10_000, 1)):
        measure(*shape)
