"""Narrowing very many flags, such as all words, to the few hundred worth a proper test."""

from collections.abc import Sequence

import numpy as np

from rollscope_backend.analysis.findings.association import centred
from rollscope_backend.analysis.findings.frame import Frame, ranks
from rollscope_db.columns import Floats, Integers, Mask

MIN_EPISODES = 5

_KEPT = 80
_BURST_BINS = 24


def screened(frame: Frame, windows: Sequence[Mask], flag: Integers, episode: Integers) -> Integers:
    """Return the flags that go most with the reward, the step, some few steps, or a window.

    The arguments list which episode has which flag, each pair once. Flags are numbered from 0.
    """
    counts = np.bincount(flag)
    if len(counts) <= _KEPT:
        return np.arange(len(counts))
    spread = np.sqrt(counts * (1 - counts / (len(frame) + 1)))
    everyone = np.zeros(len(frame), np.int64)
    targets = [centred(ranks(frame.reward), frame.peers)]
    targets += [
        centred(ranks(frame.step), everyone),
        *(centred(one.astype(np.float64), everyone) for one in windows),
    ]
    scores: list[Floats] = []
    for target in targets:
        z = np.bincount(flag, target[episode]) / spread
        scores += [z, -z]
    if len(frame.steps) > 2:
        of_episode = frame.bins(_BURST_BINS)[0] + 1
        sizes = np.bincount(of_episode)
        seen = np.bincount(
            flag * len(sizes) + of_episode[episode], minlength=len(counts) * len(sizes)
        )
        expected = np.outer(counts, sizes / len(frame))
        scores.append((np.sqrt(seen.reshape(expected.shape)) - np.sqrt(expected)).max(axis=1))
    best = [np.argsort(-one, kind="stable")[: min(_KEPT, int((one > 0).sum()))] for one in scores]
    return np.unique(np.concatenate(best))


def common_flags(hashes: Integers, episode: Integers) -> tuple[Integers, Integers, Integers]:
    """Keep the hashes that enough episodes have. Return them, then the pairs for `screened`."""
    distinct, inverse, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    is_common = counts >= MIN_EPISODES
    kept = is_common[inverse]
    return distinct[is_common], (np.cumsum(is_common) - 1)[inverse[kept]], episode[kept]


def flag_values(size: int, episodes: Integers, known: Mask | bool = True) -> Floats:
    """Half precision holds 0, 1 and NaN in a quarter of the memory."""
    values = np.zeros(size, np.float16)
    values[episodes] = 1
    return np.where(known, values, np.float16("nan"))
