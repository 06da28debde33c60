"""A run's summaries as numpy columns, which filter and sort far faster than SQL does."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select

from rollscope_db.episodes import METRICS_TEXT
from rollscope_db.runs import RunRow
from rollscope_db.store import Store
from rollscope_db.tables import episodes

Floats = NDArray[np.float64]
"""NaN where the value is missing."""
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]

NO_KEY = 0

_READ_ROWS = 50_000
_KEYS = ("number", "block", "slot", "task_key", "group_key", "output_key", "context_key")
_NUMBERS = (
    "train_step",
    "reward",
    "logged_advantage",
    "turns",
    "frames",
    "chars",
    "success",
    "partial",
)
_LABELS = ("split", "outcome", "stop_reason", "invalid_reward")
_decode_metrics = msgspec.json.Decoder(list[dict[str, float]]).decode


@dataclass(frozen=True)
class Labels:
    """A column of a few distinct strings."""

    codes: NDArray[np.int32]
    """Indexes into `names`; -1 where the value is missing."""
    names: tuple[str, ...]

    def equals(self, name: str) -> Mask:
        mask: Mask = self.codes == (self.names.index(name) if name in self.names else -2)
        return mask


@dataclass(frozen=True)
class Sparse:
    """A metric, which only some episodes may have."""

    rows: Integers
    values: Floats


@dataclass(frozen=True)
class Columns:
    """Ordered by episode number."""

    keys: dict[str, Integers]
    numbers: dict[str, Floats]
    labels: dict[str, Labels]
    metrics: dict[str, Sparse]

    def __len__(self) -> int:
        return len(self.keys["number"])

    def metric(self, name: str) -> Floats:
        sparse = self.metrics[name]
        if len(sparse.rows) == len(self):
            return sparse.values
        values = np.full(len(self), np.nan)
        values[sparse.rows] = sparse.values
        return values


def load_columns(store: Store, run: RunRow, known: Columns | None = None) -> Columns:
    """All of the run. `known` is an earlier result for the same version, and is only extended."""
    pieces = [known if known is not None else _from_rows([])]
    start = int(known.keys["number"][-1]) + 1 if known else 0
    number = episodes.c.number
    wanted = [episodes.c[name] for name in (*_KEYS, *_NUMBERS, *_LABELS)]
    query = select(*wanted, METRICS_TEXT).where(episodes.c.run_id == run.id).order_by(number)
    for low in range(start, run.next_episode, _READ_ROWS):
        high = min(low + _READ_ROWS, run.next_episode)
        with store.reading() as connection:
            rows = connection.execute(query.where(number >= low, number < high)).all()
        pieces.append(_from_rows(rows))
    return _joined(pieces)


def _from_rows(rows: Sequence[Sequence[Any]]) -> Columns:
    names = (*_KEYS, *_NUMBERS, *_LABELS, "metrics")
    columns = zip(*rows, strict=True) if rows else [()] * len(names)
    values = dict(zip(names, columns, strict=True))
    return Columns(
        {name: np.array([key or NO_KEY for key in values[name]], np.int64) for name in _KEYS},
        {name: np.array(values[name], np.float64) for name in _NUMBERS},
        {name: _labels(values[name]) for name in _LABELS},
        _sparse(values["metrics"]),
    )


def _labels(values: Sequence[str | None]) -> Labels:
    names = tuple(name for name in dict.fromkeys(values) if name is not None)
    code = {None: -1} | {name: index for index, name in enumerate(names)}
    return Labels(np.fromiter(map(code.__getitem__, values), np.int32, len(values)), names)


def _sparse(texts: Sequence[str]) -> dict[str, Sparse]:
    rows: dict[str, list[int]] = defaultdict(list)
    values: dict[str, list[float]] = defaultdict(list)
    for row, metrics in enumerate(_decode_metrics(f"[{','.join(texts)}]")):
        for name, value in metrics.items():
            rows[name].append(row)
            values[name].append(value)
    return {name: Sparse(np.array(rows[name], np.int64), np.array(values[name])) for name in rows}


def _joined(pieces: list[Columns]) -> Columns:
    metrics: dict[str, list[Sparse]] = defaultdict(list)
    start = 0
    for piece in pieces:
        for name, sparse in piece.metrics.items():
            metrics[name].append(Sparse(sparse.rows + start, sparse.values))
        start += len(piece)
    return Columns(
        {name: np.concatenate([piece.keys[name] for piece in pieces]) for name in _KEYS},
        {name: np.concatenate([piece.numbers[name] for piece in pieces]) for name in _NUMBERS},
        {name: _joined_labels([piece.labels[name] for piece in pieces]) for name in _LABELS},
        {
            name: Sparse(
                np.concatenate([part.rows for part in parts]),
                np.concatenate([part.values for part in parts]),
            )
            for name, parts in metrics.items()
        },
    )


def _joined_labels(pieces: list[Labels]) -> Labels:
    names = tuple(sorted({name for piece in pieces for name in piece.names}))
    code = {name: index for index, name in enumerate(names)}
    # The last item of each table serves code -1.
    tables = [np.array([*map(code.__getitem__, piece.names), -1], np.int32) for piece in pieces]
    codes = [table[piece.codes] for table, piece in zip(tables, pieces, strict=True)]
    return Labels(np.concatenate(codes), names)
