"""Rows of `analyses`: each run's stored findings, and the state of the job that makes them.

Every write takes the run's lock first. A job holds a row by its `attempt`, as it does a scan.
"""

import time
from dataclasses import dataclass, fields
from typing import Literal

import zstandard
from sqlalchemy import Connection, select, update

from rollscope_db.dialects import insert_new
from rollscope_db.queries.jobs import STALE_SECONDS
from rollscope_db.queries.runs import RunRow
from rollscope_db.tables import analyses, runs

Result = Literal["findings", "phrases"]

OUTDATED = -1
"""In `reached`: something other than the episodes has changed."""


@dataclass
class AnalysisRow:
    run_id: int
    is_running: bool = False
    attempt: int = 0
    deaths: int = 0
    """How many attempts in a row lost their process."""
    seen_at: float = 0.0
    asked_at: float = 0.0
    """When someone last began to wait for it."""
    started_at: float = 0.0
    ended_at: float = 0.0
    """Of the last analysis that ended."""
    looks: int = 0
    meaning: bool = False
    run_version: int = 0
    reached: int = OUTDATED
    inputs: str = ""
    """A hash of whatever else the result depends on."""
    failure: str | None = None

    @property
    def is_held(self) -> bool:
        return self.is_running and self.seen_at >= time.time() - STALE_SECONDS

    def is_behind(self, run: RunRow) -> bool:
        return (self.run_version, self.reached) != (run.version, run.next_episode)


_STATE = [analyses.c[one.name] for one in fields(AnalysisRow)]


def analysis_of(connection: Connection, run_id: int) -> AnalysisRow:
    row = connection.execute(select(*_STATE).where(analyses.c.run_id == run_id)).first()
    return AnalysisRow(*row) if row else AnalysisRow(run_id)


def save_analysis(
    connection: Connection, row: AnalysisRow, results: dict[Result, bytes] | None = None
) -> None:
    connection.execute(insert_new(connection, analyses).values(**vars(row)))
    packed = {name: zstandard.compress(data) for name, data in (results or {}).items()}
    connection.execute(update(analyses).where(analyses.c.run_id == row.run_id), vars(row) | packed)


def result_of(connection: Connection, run_id: int, name: Result) -> bytes | None:
    data = connection.scalar(select(analyses.c[name]).where(analyses.c.run_id == run_id))
    return None if data is None else zstandard.decompress(data)


def mark_outdated(connection: Connection, run_id: int) -> None:
    connection.execute(update(analyses).where(analyses.c.run_id == run_id).values(reached=OUTDATED))


def runs_behind(connection: Connection) -> list[str]:
    """Return the keys of the runs whose analysis is missing or behind, the latest written first."""
    column = analyses.c
    is_behind = (column.run_version != runs.c.version) | (column.reached != runs.c.next_episode)
    query = select(runs.c.key).outerjoin(analyses, column.run_id == runs.c.id)
    query = query.where(column.run_id.is_(None) | is_behind)
    return list(connection.scalars(query.order_by(runs.c.updated_at.desc())))


def is_any_running(connection: Connection) -> bool:
    is_held = analyses.c.is_running & (analyses.c.seen_at >= time.time() - STALE_SECONDS)
    return connection.scalar(select(analyses.c.run_id).where(is_held).limit(1)) is not None
