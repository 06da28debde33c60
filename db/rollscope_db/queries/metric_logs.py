"""Rows of `metric_logs`: each file of trainer metrics as one import read it, or a logger's batch.

A row holds only the points that follow those which it shares with its base, an earlier row.
"""

import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from rollscope_db.dialects import in_chunks
from rollscope_db.metric_points import Points, concatenate, pack, unpack
from rollscope_db.queries.runs import RunRow, lock_run, save_run
from rollscope_db.tables import metric_logs

_COLUMNS = [column for column in metric_logs.columns if column.name not in ("run_id", "points")]


@dataclass(frozen=True, kw_only=True, slots=True)
class MetricLog:
    number: int = 0
    import_id: str
    round: int = 0
    batch: int | None = None
    """The number of a logger's batch. None for a file."""
    name: str
    format: str
    place: str
    """What the files of one job's restarts have in common, as a path."""
    start_key: int
    """Equal for the rows that can share points."""
    written_at: float
    """Orders the logs of one place: a later one wins."""
    created_at: float
    base: int | None = None
    shared: int = 0
    size: int
    """Its points, the shared ones included."""
    added: int
    """The points that were new when it was imported."""


class StoredLogs:
    """A run's rows with their points, or only those with one `start_key`."""

    def __init__(self, connection: Connection, run_id: int, start_key: int | None = None) -> None:
        query = select(*_COLUMNS, metric_logs.c.points).where(metric_logs.c.run_id == run_id)
        if start_key is not None:
            query = query.where(metric_logs.c.start_key == start_key)
        self.rows: dict[int, MetricLog] = {}
        self._packed: dict[int, bytes] = {}
        self._names: dict[bytes, tuple[str, ...]] = {}
        for row in connection.execute(query.order_by(metric_logs.c.number)):
            values = row._asdict()
            self._packed[row.number] = values.pop("points")
            self.rows[row.number] = MetricLog(**values)

    def latest(self) -> list[MetricLog]:
        """Leave out each row that a later one repeats or continues."""
        continued = {
            row.base
            for row in self.rows.values()
            if row.base is not None and row.shared == self.rows[row.base].size
        }
        return [row for number, row in self.rows.items() if number not in continued]

    def points(self, row: MetricLog) -> Points:
        parts, needed = [], row.size
        while True:
            if needed > row.shared:
                parts.append(unpack(self._packed[row.number], self._names)[: needed - row.shared])
                needed = row.shared
            if row.base is None:
                return parts[0] if len(parts) == 1 else concatenate(reversed(parts))
            row = self.rows[row.base]


def add_log(connection: Connection, run: RunRow, log: MetricLog, packed: bytes) -> None:
    """Add a row to a locked run."""
    values = {column.name: getattr(log, column.name) for column in _COLUMNS}
    values |= {"run_id": run.id, "number": _count_change(connection, run), "points": packed}
    connection.execute(insert(metric_logs), values)


def has_logs(connection: Connection, run_id: int, **equal: int) -> bool:
    query = select(metric_logs.c.number).filter_by(run_id=run_id, **equal).limit(1)
    return connection.scalar(query) is not None


def logs_of_import(connection: Connection, import_id: str) -> list[MetricLog]:
    query = select(*_COLUMNS).where(metric_logs.c.import_id == import_id)
    rows = connection.execute(query.order_by(metric_logs.c.number))
    return [MetricLog(**row._asdict()) for row in rows]


def delete_logs(connection: Connection, run_id: int, numbers: Collection[int]) -> int:
    """Delete rows. Return how many of their points no other row holds."""
    if not numbers:
        return 0
    run = lock_run(connection, run_id)
    stored, gone = StoredLogs(connection, run_id), set(numbers)
    removed = sum(stored.rows[number].size - stored.rows[number].shared for number in gone)
    for row in stored.rows.values():
        if row.number in gone or row.base not in gone:
            continue
        chain = [row]
        while (base := chain[-1].base) is not None and base in gone:
            chain.append(stored.rows[base])
        shared = min(one.shared for one in chain)
        removed -= row.shared - shared
        values = {"base": base, "shared": shared, "points": pack(stored.points(row)[shared:])}
        connection.execute(update(metric_logs).where(_among(run_id, [row.number])).values(values))
    for chunk in in_chunks(gone):
        connection.execute(delete(metric_logs).where(_among(run_id, chunk)))
    _count_change(connection, run)
    return max(removed, 0)


def _among(run_id: int, numbers: Iterable[int]) -> ColumnElement[bool]:
    return (metric_logs.c.run_id == run_id) & metric_logs.c.number.in_(numbers)


def _count_change(connection: Connection, run: RunRow) -> int:
    version = run.metrics_version + 1
    save_run(connection, replace(run, metrics_version=version, updated_at=time.time()))
    return version
