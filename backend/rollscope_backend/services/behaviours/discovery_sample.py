"""Samples episodes for Discover: whole groups, as many as fit in a budget."""

import msgspec
import numpy as np

from rollscope import wire
from rollscope_backend.analysis.phrases.scores import MAX_EPISODES, Sample
from rollscope_backend.services.run_cache import RunData
from rollscope_db.blocks import Section
from rollscope_db.columns import NO_KEY, Floats, Integers, Mask
from rollscope_db.queries.blocks import blocks_holding
from rollscope_db.store import Store

_MAX_CHARS = 64_000_000
_MAX_TEXT_BYTES = 400_000
_UNKNOWN_CHARS = 1000


class _Reference(msgspec.Struct):
    reference: str | None = None


def draw_sample(store: Store, run_id: int, data: RunData, wanted: Mask) -> Sample:
    columns = data.columns
    rows = np.flatnonzero(wanted)
    group = data.groups.of_episode[rows]
    group = np.where(group < 0, len(data.groups) + rows, group)
    chars = np.nan_to_num(columns.numbers["chars"][rows], nan=_UNKNOWN_CHARS)
    kept = _whole_groups(group, np.minimum(chars, _MAX_TEXT_BYTES))
    rows, group = rows[kept], group[kept]
    task = columns.keys["task_key"][rows]
    task = np.where(task == NO_KEY, -1 - group, task)
    order = np.lexsort((group, task))
    rows, group, task = rows[order], _numbered(group[order]), _numbered(task[order])

    texts, references = [b""] * len(rows), dict[int, str]()
    for block, indexes, slots in blocks_holding(store, run_id, columns, rows):
        for index, slot in zip(indexes, slots, strict=True):
            texts[index] = block.piece(Section.POLICY_TEXT, slot)[-_MAX_TEXT_BYTES:]
            if task[index] not in references:
                found = wire.decode(block.piece(Section.EPISODE, slot), _Reference).reference
                references[int(task[index])] = found or ""
    numbers = columns.numbers
    return Sample(
        texts, group, task, numbers["reward"][rows], numbers["train_step"][rows], references
    )


def _whole_groups(group: Integers, chars: Floats) -> Integers:
    """Seeded, so that the same run always gives the same findings."""
    _, index = np.unique(group, return_inverse=True)
    rank = np.random.default_rng(0).permutation(index.max(initial=0) + 1)[index]
    order = np.argsort(rank, kind="stable")
    count = min(int(np.searchsorted(np.cumsum(chars[order]), _MAX_CHARS)), MAX_EPISODES)
    if count >= len(order):
        return order
    whole = np.searchsorted(rank[order], rank[order[count]])
    return order[: whole or count]


def _numbered(keys: Integers) -> Integers:
    """Runs of equal keys, counted from 0."""
    return np.cumsum(np.diff(keys, prepend=keys[:1]) != 0)
