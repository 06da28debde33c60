"""One column's stored values, as an array beside the run's other fields."""

from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection

from rollscope.columns import ColumnKind, Failure
from rollscope.episodes import Value
from rollscope_db.columns import Floats, Integers, Labels, Mask
from rollscope_db.queries.scan_values import chunks_of
from rollscope_db.queries.scans import ScanRow
from rollscope_db.value_chunks import CHUNK_SIZE, NO_STAMP, Stored, stamps_of


@dataclass(frozen=True)
class LoadedColumn:
    """One column, for some episodes in ascending order."""

    row: ScanRow
    values: Floats | Labels
    is_scanned: Mask
    stale: Integers
    """Here and in `failed`, places among those episodes."""
    failed: Integers
    errors: Labels
    """The message for each of `failed`."""

    @property
    def scanned(self) -> int:
        return int(np.count_nonzero(self.is_scanned))

    def errors_at(self, places: Integers) -> list[str | None]:
        found = self.failed.searchsorted(places).tolist()
        return [
            self.errors.names[self.errors.codes[at]]
            if at < len(self.failed) and self.failed[at] == place
            else None
            for at, place in zip(found, places.tolist(), strict=True)
        ]

    @property
    def present(self) -> int:
        values = self.values
        return int((values.codes >= 0 if isinstance(values, Labels) else values == values).sum())

    def at(self, places: Integers) -> list[Value]:
        if isinstance(self.values, Labels):
            names = self.values.names
            return [
                None if code < 0 else names[code] for code in self.values.codes[places].tolist()
            ]
        return [_number(value, self.row.kind) for value in self.values[places].tolist()]


def load_column(
    connection: Connection, row: ScanRow, numbers: Integers, digests: Integers
) -> LoadedColumn:
    kind, is_scanned = row.kind, np.zeros(len(numbers), bool)
    values, errors = np.full(len(numbers), np.nan), np.full(len(numbers), -1, np.int32)
    is_stale = np.zeros(len(numbers), bool)
    names: dict[str, int] = {}
    messages: dict[str, int] = {}
    for here, chunk, is_current in chunks_of(connection, row, numbers):
        slots = numbers[here] % CHUNK_SIZE
        stamps, codes = chunk.stamps[slots], chunk.codes[slots]
        is_fresh = (stamps == stamps_of(digests[here])) & is_current
        is_stale[here] = (stamps != NO_STAMP) & ~is_fresh
        is_scanned[here] = is_fresh
        value_of, error_of = np.full(len(chunk.distinct), np.nan), np.full(len(chunk.distinct), -1)
        for code in np.flatnonzero(np.bincount(codes[is_fresh])).tolist():
            found = _as_kind(chunk.distinct[code], row, kind)
            if isinstance(found, Failure):
                error_of[code] = messages.setdefault(found.message, len(messages))
            elif found is not None:
                is_text = isinstance(found, str)
                value_of[code] = names.setdefault(str(found), len(names)) if is_text else found
        values[here] = np.where(is_fresh, value_of[codes], np.nan)
        errors[here] = np.where(is_fresh, error_of[codes], -1)
    failed = np.flatnonzero(errors >= 0)
    return LoadedColumn(
        row,
        _in_alphabetical_order(values, names) if kind == "choice" else values + 0.0,
        is_scanned,
        np.flatnonzero(is_stale),
        failed,
        Labels(errors[failed], tuple(messages)),
    )


def _as_kind(value: Stored, row: ScanRow, kind: ColumnKind | None) -> Stored:
    if value is None or isinstance(value, Failure):
        return value
    if kind == "choice":
        return str(value).lower() if isinstance(value, bool) else str(value)
    if isinstance(value, str) and row.scan.kind != "regex":
        return Failure(f"the value is a text, but most of the others are {kind or 'number'}s")
    try:
        return float(value)
    except ValueError:  # A scan has made the column a category since its row was read.
        return None


def _number(value: float, kind: ColumnKind | None) -> Value:
    if value != value:
        return None
    if kind == "flag":
        return bool(value)
    return int(value) if value.is_integer() and abs(value) < 1e15 else value


def _in_alphabetical_order(codes: Floats, names: dict[str, int]) -> Labels:
    ordered = sorted(names)
    place = np.full(len(names) + 1, -1, np.int32)
    place[[names[name] for name in ordered]] = np.arange(len(ordered))
    return Labels(place[np.nan_to_num(codes, nan=-1).astype(np.int64)], tuple(ordered))
