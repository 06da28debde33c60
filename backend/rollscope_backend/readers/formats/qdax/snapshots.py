"""Joining what two snapshots of one buffer hold of an episode."""

import math
from collections.abc import Iterator

import numpy as np
from msgspec import structs

from rollscope.model import Episode
from rollscope.reading import Entry
from rollscope_backend.arrays import series_of, values_of
from rollscope_backend.readers.formats.qdax.episodes import lost_beginning_of, mark_partial
from rollscope_backend.readers.formats.qdax.steps import Array

_JOINED = "joined from snapshots of one buffer, where their steps are equal"


def merge(stored: Entry, new: Entry) -> Entry | None:
    """The result has the training step of the first snapshot that holds its last step."""
    old, fresh = stored.episode, new.episode
    if old.split != fresh.split or (shift := _shift(old, fresh)) is None:
        return None
    beyond = shift + _length(fresh) - _length(old)
    is_surer = bool(lost_beginning_of(old)) and not lost_beginning_of(fresh)
    start = new if shift < 0 or (shift == 0 and is_surer) else stored
    end = new if beyond > 0 or (beyond == 0 and _step(fresh) < _step(old)) else stored
    if start is end:
        return end
    earlier = shift if end is new else -shift
    return structs.replace(end, episode=_joined(start.episode, earlier, end.episode))


def _shift(old: Episode, new: Episode) -> int | None:
    """Find how many steps after `old` the other begins, if they agree wherever both have steps."""
    if old.series == new.series:
        return 0 if old.outcome == new.outcome else None
    if _columns(old) != _columns(new):
        return None
    first, second = _table(old), _table(new)
    shifts = [*_starts_within(old, first, new, second)]
    shifts += (-one for one in _starts_within(new, second, old, first))
    return min(shifts, key=abs, default=None)


def _starts_within(early: Episode, steps: Array, late: Episode, later: Array) -> Iterator[int]:
    places = np.flatnonzero((steps == later[0]).all(axis=1)).tolist()
    for place in places:
        if place and not lost_beginning_of(late):
            return
        beyond = place + len(later) - len(steps)
        shorter = early if beyond > 0 else late
        ends_agree = shorter.outcome == "unfinished" if beyond else early.outcome == late.outcome
        overlap = min(len(steps) - place, len(later))
        if ends_agree and np.array_equal(steps[place : place + overlap], later[:overlap]):
            yield place
            return


def _joined(start: Episode, earlier: int, end: Episode) -> Episode:
    """Put the first steps of `start` before those of `end`."""
    inferred = {name: rule for name, rule in end.inferred.items() if name != "partial"}
    episode = structs.replace(end, partial=False, inferred=inferred)
    if earlier:
        episode.series = [
            series_of(one.name, one.kind, np.vstack([values_of(head)[:earlier], values_of(one)]))
            for head, one in zip(start.series, end.series, strict=True)
        ]
        rewards = next(one for one in episode.series if one.kind == "reward")
        with np.errstate(invalid="ignore", over="ignore"):
            episode.reward = float(values_of(rewards).sum(dtype=np.float64))
        episode.turns, inferred["turns"] = rewards.rows, _JOINED
    mark_partial(episode, lost_beginning_of(start))
    return episode


def _table(episode: Episode) -> Array:
    """As bits, so that NaN equals itself."""
    return np.hstack([values_of(one) for one in episode.series], dtype=np.float64).view(np.uint64)


def _columns(episode: Episode) -> list[tuple[str, int]]:
    return [(one.name, one.width) for one in episode.series]


def _length(episode: Episode) -> int:
    return episode.series[0].rows


def _step(episode: Episode) -> float:
    return math.inf if episode.train_step is None else episode.train_step
