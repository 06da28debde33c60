"""From a table of steps to episodes."""

from collections.abc import Iterator
from itertools import repeat
from typing import Any

import numpy as np

from rollscope.model import Episode, Outcome, SeriesKind
from rollscope.reading import Entry, ImportOptions
from rollscope_backend.readers.formats.qdax.episode_bounds import Piece, pieces_of
from rollscope_backend.readers.formats.qdax.episode_keys import keys_of
from rollscope_backend.readers.formats.qdax.lanes import Lanes, lanes_of
from rollscope_backend.readers.formats.qdax.step_links import Chain
from rollscope_backend.readers.formats.qdax.steps import FIELDS, Array, Steps
from rollscope_backend.readers.toolkit.control import series_of
from rollscope_backend.readers.toolkit.fields import json_bytes

_SERIES: dict[str, tuple[str, SeriesKind]] = {
    "rewards": ("reward", "reward"),
    "actions": ("action", "action"),
    "obs": ("observation", "observation"),
    "state_desc": ("descriptor", "descriptor"),
}
_WIDEST_SHOWN = 64
_NO_BEGINNING = "its beginning is taken as lost: "
_NO_END = "its end is missing: its last step is not done"
_UNCHAINED = (
    "only at dones, since `next_obs` is not the next `obs` in this order. Check --envs and "
    "--layout; for an emitter's buffer, give --episode-length"
)


def entries_of(steps: Steps, path: str, options: ImportOptions) -> Iterator[Entry]:
    """`path` is where the steps lie within their file."""
    chain = Chain(steps)
    if not chain.used.any():
        return
    lanes = lanes_of(steps, chain, options)
    if not (lanes.chained or lanes.first_only or options.episode_length):
        steps.inferred["cuts"] = _UNCHAINED
    notes = [f"Inferred {name.replace('_', ' ')}: {rule}." for name, rule in steps.inferred.items()]
    fitnesses = _for_each_lane(steps.fitnesses, lanes)
    descriptors = _for_each_lane(steps.descriptors, lanes)
    pieces = pieces_of(steps, chain, lanes, options.episode_length)
    # Outside a buffer, equal steps in two files are two rollouts.
    keyed = keys_of(steps, chain, lanes, pieces) if steps.is_buffer else repeat(((), None))
    for piece, (keys, seeks) in zip(pieces, keyed, strict=False):
        if fitnesses is not None and np.isneginf(fitnesses[piece.lane]).all():
            continue  # An empty cell of a repertoire, whose steps are zeros.
        episode = _episode(steps, piece)
        if fitnesses is not None:
            values = fitnesses[piece.lane].tolist()
            many = len(values) > 1
            episode.metrics |= _numbered("fitness", values) if many else {"fitness": values[0]}
        if descriptors is not None:
            episode.metrics |= _numbered("descriptor", descriptors[piece.lane].tolist())
        elif "state_desc" in steps.fields:
            final = steps.fields["state_desc"][piece.rows[-1]]
            episode.metrics |= _numbered("descriptor", final.tolist())
            episode.inferred["descriptor"] = "the `state_desc` of its last step"
        yield Entry(
            episode,
            json_bytes(_whereabouts(steps, path, lanes, piece)),
            line=None if steps.lines is None else int(steps.lines[piece.rows[0]]),
            identity=json_bytes([path, int(piece.rows[0])]),
            notes=notes,
            keys=keys,
            seeks=seeks,
        )
        notes = []


def _for_each_lane(values: Array | None, lanes: Lanes) -> Array | None:
    count = len(lanes.rows)
    if values is None or not lanes.first_only or not values.size:
        return None
    return values.reshape(count, -1) if count in np.cumprod(values.shape) else None


def _numbered(name: str, values: list[float]) -> dict[str, float]:
    return {f"{name}_{index}": float(value) for index, value in enumerate(values)}


def _episode(steps: Steps, piece: Piece) -> Episode:
    fields, rows = steps.fields, piece.rows
    outcome = _outcome(fields, rows[-1])
    others = {name: (name, "other") for name in fields if name not in FIELDS}
    kinds: dict[str, tuple[str, Any]] = _SERIES | others
    with np.errstate(invalid="ignore", over="ignore"):
        reward = float(fields["rewards"][rows].sum(dtype=np.float64))
    episode = Episode(
        reward=reward,
        turns=len(rows),
        outcome=outcome,
        stop_reason="turn_limit" if outcome == "truncated" else None,
        metrics={},
        inferred=dict(steps.inferred),
        series=[
            series_of(name, kind, fields[field][rows])
            for field, (name, kind) in kinds.items()
            if field in fields and fields[field].shape[1]
        ],
    )
    mark_partial(episode, piece.lost_beginning)
    return episode


def mark_partial(episode: Episode, lost_beginning: str | None) -> None:
    missing = []
    if lost_beginning:
        missing.append(_NO_BEGINNING + lost_beginning)
    if episode.outcome == "unfinished":
        missing.append(_NO_END)
    if missing:
        episode.partial, episode.inferred["partial"] = True, "; ".join(missing)


def lost_beginning_of(episode: Episode) -> str | None:
    rule = episode.inferred.get("partial", "").removesuffix(f"; {_NO_END}")
    return rule.removeprefix(_NO_BEGINNING) if rule.startswith(_NO_BEGINNING) else None


def _outcome(fields: dict[str, Array], last: int) -> Outcome:
    """`dones` includes truncation, so without `truncations` the kind of ending is unknown."""
    if "truncations" in fields and fields["truncations"][last, 0] == 1:
        return "truncated"
    if fields["dones"][last, 0] != 1:
        return "unfinished"
    return "completed" if "truncations" in fields else "unknown"


def _whereabouts(steps: Steps, path: str, lanes: Lanes, piece: Piece) -> dict[str, Any]:
    first, last = int(piece.rows[0]), int(piece.rows[-1])
    place: dict[str, Any] = {"within": path} if path else {}
    place["policy" if lanes.first_only else "env"] = piece.lane
    for name, row in (("first", first), ("last", last)):
        index = [int(part) for part in np.unravel_index(row, steps.shape)]
        place[f"{name}_row"] = index if len(index) > 1 else row
        if steps.lines is not None:
            place[f"{name}_line"] = int(steps.lines[row])
    if len(steps.shape) == 1:
        place["rows_apart"] = len(lanes.rows)
    place["widths"] = {name: table.shape[1] for name, table in steps.fields.items()}
    place["last_step"] = {
        name: table[last].tolist()
        for name, table in steps.fields.items()
        if table.shape[1] <= _WIDEST_SHOWN
    }
    return place
