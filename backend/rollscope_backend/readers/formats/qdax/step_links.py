"""Which step follows which. Within one env, a step's `next_obs` is the next step's `obs`."""

import numpy as np

from rollscope_backend.readers.formats.qdax.steps import Array, Steps

_MOST_ENVS = 1 << 16
_PROBES = 128
_FINALISTS = 16
_VALUES_AT_ONCE = 1 << 20


class Chain:
    """Observations are compared by hash, so that their size costs one pass."""

    def __init__(self, steps: Steps) -> None:
        kind = np.result_type(steps.fields["obs"], steps.fields["next_obs"], np.float32)
        self.before = row_hashes(steps.fields["obs"], kind)
        self.after = row_hashes(steps.fields["next_obs"], kind)
        self.used = steps.used
        self.ends = steps.ends & self.used
        # A step that changes nothing fits anywhere, and one that ends may be followed by anything.
        self.informative = self.used & ~self.ends & (self.before != self.after)

    def links(self, rows: Array, following: Array) -> Array:
        return np.asarray(self.after[rows] == self.before[following])

    def support(self, rows: Array, following: Array) -> int:
        """How many informative steps link up, or 0 if under half do."""
        informative = self.informative[rows] & self.used[following]
        linked = int((self.links(rows, following) & informative).sum())
        return linked if 2 * linked >= informative.sum() else 0

    def stride(self, order: Array) -> int | None:
        """The number of interleaved envs: the distance at which most of these rows link up."""
        informative = np.flatnonzero(self.informative[order])
        if not informative.size:
            return None
        before, after = self.before[order], self.after[order]
        votes = np.zeros(min(len(order), _MOST_ENVS), np.int64)
        for row in np.random.default_rng(0).permutation(informative)[:_PROBES]:
            ahead = before[row + 1 : row + 1 + len(votes)]
            votes[: len(ahead)] += ahead == after[row]
        finalists = np.argsort(-votes, kind="stable")[:_FINALISTS]
        strides = sorted(int(index) + 1 for index in finalists if votes[index])
        support = {one: self.support(order[:-one], order[one:]) for one in strides}
        best = max(support, key=support.__getitem__, default=None)
        # A far stride compares few rows, which may agree by chance.
        return best if best and 4 * support[best] >= informative.size else None


def row_hashes(table: Array, kind: np.dtype[np.generic]) -> Array:
    rows, width = table.shape
    weights = np.random.default_rng(0).integers(0, 2**63, width, np.uint64) * np.uint64(2) + 1
    hashes = np.empty(rows, np.uint64)
    at_once = _VALUES_AT_ONCE // max(width, 1) + 1
    for start in range(0, rows, at_once):
        # Adding zero makes -0.0 and 0.0 alike.
        part = table[start : start + at_once].astype(kind).astype(np.float64) + 0.0
        bits = np.ascontiguousarray(part).view(np.uint64)
        mixed = (bits ^ (bits >> np.uint64(32))) * weights
        hashes[start : start + at_once] = (mixed ^ (mixed >> np.uint64(29))).sum(axis=1)
    return hashes
