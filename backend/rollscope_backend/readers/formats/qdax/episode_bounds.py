"""Cutting lanes into episodes, and telling which of those are not whole."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rollscope_backend.readers.formats.qdax.lanes import Lanes
from rollscope_backend.readers.formats.qdax.step_links import Chain
from rollscope_backend.readers.formats.qdax.steps import Array, Steps

Start = Literal["first", "ending", "break", "bad_line"]


@dataclass(slots=True)
class Piece:
    lane: int
    rows: Array
    follows: Start
    lost_beginning: str | None = None
    """Why its first row is not taken for the episode's first step."""


def pieces_of(steps: Steps, chain: Chain, lanes: Lanes, block: int | None) -> list[Piece]:
    """`block` is the number of consecutive steps that each policy contributed, if it is known."""
    pieces = []
    for lane, rows in enumerate(lanes.rows):
        for piece in _cut(steps, chain, lanes, lane, rows, block):
            pieces.append(piece)
            if lanes.first_only:
                break
    _mark_lost_beginnings(pieces, chain, lanes, block)
    return pieces


def _cut(
    steps: Steps, chain: Chain, lanes: Lanes, lane: int, rows: Array, block: int | None
) -> Iterator[Piece]:
    used, ends = chain.used[rows], chain.ends[rows]
    is_last = ends.copy()
    is_last[-1] = True
    is_last[:-1] |= ~used[1:]
    if lanes.chained and not lanes.first_only:
        is_last[:-1] |= ~chain.links(rows[:-1], rows[1:])
    if block:
        is_last[(len(rows) - 1 if lanes.wrapped else block - 1) % block :: block] = True
    starts = np.flatnonzero(used & np.concatenate([[True], (is_last | ~used)[:-1]]))
    for start, last in zip(starts.tolist(), np.flatnonzero(used & is_last).tolist(), strict=True):
        follows: Start = "first" if start == 0 else "ending" if ends[start - 1] else "break"
        if start and steps.unread is not None and steps.unread[rows[start - 1]]:
            follows = "bad_line"
        yield Piece(lane, rows[start : last + 1], follows)


def _mark_lost_beginnings(
    pieces: list[Piece], chain: Chain, lanes: Lanes, block: int | None
) -> None:
    """Brax resets an env to its own first state, so a whole episode ends where it began."""
    firsts = np.array([piece.rows[0] for piece in pieces], np.int64)
    lasts = np.array([piece.rows[-1] for piece in pieces], np.int64)
    ended = chain.ends[lasts]
    comes_back = ended & chain.links(lasts, firsts)
    witnesses = ended & np.array([piece.follows == "ending" for piece in pieces], bool)
    resets_alike = lanes.chained and witnesses.any() and comes_back[witnesses].all()
    midway = chain.used.copy()
    midway[firsts] = False
    for index, piece in enumerate(pieces):
        if piece.follows == "bad_line":
            piece.lost_beginning = "a bad line comes just before it"
        elif piece.follows != "ending" and resets_alike and ended[index] and not comes_back[index]:
            piece.lost_beginning = "it does not start from the state that its env resets to"
    if not lanes.wrapped:
        return
    oldest = np.flatnonzero([piece.follows == "first" for piece in pieces])
    # A state that also occurs in the middle of episodes proves nothing.
    whole = comes_back[oldest] & ~np.isin(chain.before[firsts[oldest]], chain.before[midway])
    for index in oldest[~(whole & lanes.chained)]:
        piece = pieces[index]
        if not block or len(lanes.rows[piece.lane]) % block:
            piece.lost_beginning = piece.lost_beginning or (
                "it is its env's oldest in a full buffer, where earlier steps are overwritten"
            )
