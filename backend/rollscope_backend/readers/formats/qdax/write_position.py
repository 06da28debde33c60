"""Where a full buffer that was saved without its position has its oldest row."""

import numpy as np

from rollscope.errors import BadInputError
from rollscope_backend.readers.formats.qdax.step_links import Chain
from rollscope_backend.readers.formats.qdax.steps import Array

_UNKNOWN = (
    "the buffer is full, and its oldest row cannot be inferred. "
    "Give its `current_position` with --write-position (0 if it has not wrapped round)."
)


def write_position(chain: Chain, envs: int) -> tuple[int, str]:
    """The row, and the rule that gave it."""
    rows = np.arange(len(chain.used))
    following = np.roll(rows, -envs)
    if not chain.support(rows, following):
        raise BadInputError(_UNKNOWN)
    broken = ~chain.links(rows, following)
    if envs == 1 and (start := _short_block(broken)) is not None:
        return start, "where a policy's block of steps is shorter than the others"
    # The newest row of every env lies just before the position, and leads nowhere.
    possible = _count_before(broken | chain.ends, envs) == envs
    score = _count_before(broken & ~chain.ends, envs) * (envs + 1) + _count_before(broken, envs)
    if not possible.any():
        raise BadInputError(_UNKNOWN)
    best = np.flatnonzero(possible & (score == score[possible].max()))
    # With no break at all, the oldest rows start episodes, and any such place will do.
    apart = (np.diff(best, append=best[0] + len(rows)) > envs).sum()
    if apart > 1 and score[best[0]]:
        raise BadInputError(_UNKNOWN)
    return int(best[0]), "where `next_obs` stops leading to a later `obs`"


def _short_block(broken: Array) -> int | None:
    """Emitters insert blocks of one length, so only the oldest can be short of it."""
    starts = np.flatnonzero(np.roll(broken, 1))
    if len(starts) < 2:
        return None
    lengths = np.diff(starts, append=starts[0] + len(broken))
    values, counts = np.unique(lengths, return_counts=True)
    usual = values[counts == counts.max()].max()
    short = starts[lengths % usual != 0]
    if len(short) > 1 or (len(short) and counts.max() < 2):
        return None
    return int(short[0] if len(short) else starts[0])


def _count_before(marks: Array, span: int) -> Array:
    """For each row, how many of the `span` rows before it are marked, going round the end."""
    sums = np.cumsum(np.concatenate([[0], marks[-span:], marks]))
    return np.asarray(sums[span:-1] - sums[: -span - 1])
