"""The keys by which a buffer's episodes are found in another snapshot of that buffer.

Envs reset to one state and policies repeat themselves, so an episode's own steps prove little.
A key includes the step before it or after it in its lane, wherever both snapshots must have one.
"""

from collections.abc import Iterator

import numpy as np

from rollscope_backend.readers.formats.qdax.episode_bounds import Piece
from rollscope_backend.readers.formats.qdax.lanes import Lanes
from rollscope_backend.readers.formats.qdax.step_links import Chain, row_hashes
from rollscope_backend.readers.formats.qdax.steps import Array, Steps

Keys = tuple[bytes, ...]

_STRIDE = 16
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def keys_of(
    steps: Steps, chain: Chain, lanes: Lanes, pieces: list[Piece]
) -> Iterator[tuple[Keys, Keys]]:
    """Yield each piece's keys, and those that it seeks."""
    hashes = _step_hashes(steps, chain)
    lane = np.array([piece.lane for piece in pieces])
    is_oldest, is_newest = np.diff(lane, prepend=-1) != 0, np.diff(lane, append=-1) != 0
    in_order = hashes[np.concatenate([piece.rows for piece in pieces])]
    stops = np.cumsum([len(piece.rows) for piece in pieces])
    starts = np.concatenate([[0], stops[:-1]])
    first, last = in_order[starts], in_order[stops - 1]
    before, after = np.roll(last, 1) * ~is_oldest, np.roll(first, -1) * ~is_newest
    facts = zip(
        _as_bytes(_mixed(before, first)),
        _as_bytes(_mixed(last, after)),
        _as_bytes(_mixed(before, np.add.reduceat(in_order, starts), after)),
        (is_oldest & lanes.wrapped).tolist(),
        is_newest.tolist(),
        strict=True,
    )
    for piece, (start, end, whole, cut_before, cut_after) in zip(pieces, facts, strict=True):
        if cut_before or cut_after:
            yield _edge_keys(hashes[piece.rows], start, end, cut_before, cut_after)
        else:
            # Another snapshot has it between the same steps, or else at an edge.
            yield (whole, b"start" + start, b"end" + end), (whole, b"new" + start, b"old" + end)


def _edge_keys(
    hashes: Array, start: bytes, end: bytes, cut_before: bool, cut_after: bool
) -> tuple[Keys, Keys]:
    """For a lane's newest piece, or its oldest in a full buffer. Others may hold more of it."""
    keys, seeks = [], []
    if not cut_before:
        keys += [b"new" + start]
        seeks += [b"new" + start, b"start" + start]
    if not cut_after:
        keys += [b"old" + end]
        seeks += [b"old" + end, b"end" + end]
    # However far a newest piece reaches into an oldest one, these two choices share a step.
    if cut_after:
        tail = _as_bytes(hashes[-_STRIDE:])
        keys += [b"tail" + step for step in tail]
        seeks += [b"head" + step for step in tail]
    if cut_before:
        head = _as_bytes(hashes[::_STRIDE])
        keys += [b"head" + step for step in head]
        seeks += [b"tail" + step for step in head]
    return tuple(keys), tuple(seeks)


def _step_hashes(steps: Steps, chain: Chain) -> Array:
    others = (row_hashes(steps.fields[name], np.dtype("f8")) for name in ("rewards", "actions"))
    return _mixed(chain.before, chain.after, *others)


def _mixed(first: Array, *others: Array) -> Array:
    for other in others:
        first = (first ^ (first >> np.uint64(31))) * _MIXER + other
    return first


def _as_bytes(hashes: Array) -> list[bytes]:
    found: list[bytes] = hashes.astype("<u8").view("V8").tolist()
    return found
