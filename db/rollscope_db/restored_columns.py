"""Storing the columns that come with an export's episodes."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
from sqlalchemy import Connection

from rollscope.columns import RUN_BY_WORKERS, RestoredValue, Scan
from rollscope_db.prepared_rows import Prepared
from rollscope_db.queries import scans
from rollscope_db.queries.scan_values import NewValues, lacking_values, write_values
from rollscope_db.queries.scans import MAX_COLUMNS, ScanRow
from rollscope_db.queries.superseded import stored_at

_MAX_NAMESAKES = 9


def restore_columns(connection: Connection, run_id: int, items: Mapping[int, Prepared]) -> None:
    """Take the stored episodes by number. No value that the run already has is overwritten."""
    stored = {one.number: one.digest for one in stored_at(connection, run_id, items)}
    columns: dict[tuple[str, Scan], dict[int, RestoredValue]] = defaultdict(dict)
    for number in sorted(items):
        for one in items[number].columns:
            values = columns[one.name, one.scan]
            if one.is_scanned and stored[number] == items[number].summary.digest:
                values[number] = one
    rows = scans.scans_of(connection, run_id)
    for (name, scan), values in columns.items():
        row = _row_for(connection, run_id, name, scan, rows)
        if row is None or scan.kind in RUN_BY_WORKERS or not values:
            continue
        numbers = np.array(list(values))
        lacks = lacking_values(connection, row, numbers, np.array([stored[n] for n in values]))
        new = NewValues()
        for place, number in enumerate(numbers[lacks].tolist()):
            one = values[number]
            new.numbers.append(number)
            new.digests.append(stored[number])
            new.values.append(one.value)
            if one.explanation or one.turn is not None:
                new.details[place] = (one.explanation, one.turn)
        write_values(connection, row, new)
        scans.save_scan(connection, row)


def _row_for(
    connection: Connection, run_id: int, name: str, scan: Scan, rows: list[ScanRow]
) -> ScanRow | None:
    """Where the run has that name for another definition, a number is added to it."""
    by_name = {row.name: row for row in rows}
    for candidate in (name, *(f"{name}_{n}" for n in range(2, _MAX_NAMESAKES))):
        if (row := by_name.get(candidate)) and row.scan == scan:
            return row
        if row is None and sum(one.origin == "user" for one in rows) < MAX_COLUMNS:
            rows.append(ScanRow(run_id, candidate, scan))
            scans.add_scan(connection, rows[-1])
            return rows[-1]
    return None
