"""What the audit's rules cost on scripted columns, against forming the run's groups.

python benchmarks/audit.py [EPISODES]
"""

import sys
import time

import numpy as np

from rollscope.model import Estimator
from rollscope_backend.analysis.advantages import advantages
from rollscope_backend.analysis.groups import find_groups
from rollscope_backend.audit.auditing import RULES
from rollscope_backend.audit.subject import Subject
from rollscope_db.columns import Columns, Labels, Sparse

GROUP_SIZE = 8


def scripted(size: int) -> Columns:
    rng = np.random.default_rng(0)
    rows = np.arange(size)
    group = rows // GROUP_SIZE
    hashes = rng.integers(1, 2**62, (3, size))
    right = (rng.random(size) < rng.random(size)[group]).astype(np.float64)
    tidy = (rng.random(size) < 0.9).astype(np.float64)
    keys = {"group_key": hashes[0][group], "task_key": hashes[1][group % 250]}
    keys |= {"number": rows, "output_key": hashes[2], "context_key": keys["task_key"]}
    numbers = {"reward": right + 0.1 * tidy, "success": right, "train_step": group // 250 * 1.0}
    numbers |= {"chars": rng.lognormal(8, 0.3, size).round(), "logged_advantage": right}
    numbers |= {name: np.zeros(size) for name in ("partial", "frames", "turns")}
    labels = {
        "split": Labels(np.zeros(size, np.int32), ("train",)),
        "outcome": Labels((rng.random(size) < 0.03).astype(np.int32), ("completed", "truncated")),
        **dict.fromkeys(("stop_reason", "invalid_reward"), Labels(np.full(size, -1, np.int32), ())),
    }
    return Columns(
        keys, numbers, labels, {"right": Sparse(rows, right), "tidy": Sparse(rows, tidy)}
    )


def main() -> None:
    columns = scripted(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
    start = time.process_time()
    groups = find_groups(columns)
    grouping = time.process_time() - start
    values = advantages(columns.numbers["reward"], groups.of_episode, groups.rewards, Estimator())
    here = np.ones(len(values), bool)
    subject = Subject(columns, groups, here, values, Estimator(), list(columns.metrics))
    total = 0.0
    for name, rule in RULES.items():
        start = time.process_time()
        rule(subject)
        total += (seconds := time.process_time() - start)
        print(f"{name:22} {seconds:.3f} s")
    print(f"all rules: {total:.2f} s of CPU, {total / grouping:.1f} times forming the groups")


if __name__ == "__main__":
    main()
