"""Rows of `alerts`: the messages that wait to be sent, and the record of those that were."""

import time
from dataclasses import dataclass, field

from sqlalchemy import Connection, insert, select, update

from rollscope.findings import Level
from rollscope_db.queries.runs import new_key
from rollscope_db.tables import alerts, imports, runs, versions

FOLLOWED = " (followed)"
"""Ends the `source` of an import that follows a path."""


@dataclass
class AlertRow:
    run_id: int
    subjects: list[str]
    """A later alert that shares one of these is a repeat."""
    level: Level
    text: str
    link: str
    """Relative to the dashboard's URL."""
    id: str = field(default_factory=lambda: new_key() + new_key())
    created_at: float = field(default_factory=time.time)
    sent_to: list[str] = field(default_factory=list)
    """A hash of each target that has it."""
    tries: int = 0
    due_at: float | None = 0.0
    """None once it is sent, is being sent, or has been given up."""


def add_alert(connection: Connection, new: AlertRow) -> None:
    """Under the run's lock. A repeat only adds its subjects to the alert that it repeats."""
    for row in connection.execute(select(alerts).where(alerts.c.run_id == new.run_id)):
        if not set(row.subjects).isdisjoint(new.subjects):
            if not set(row.subjects).issuperset(new.subjects):
                subjects = sorted({*row.subjects, *new.subjects})
                connection.execute(
                    update(alerts).where(alerts.c.id == row.id), {"subjects": subjects}
                )
            return
    connection.execute(insert(alerts), vars(new))


def next_due_alert(connection: Connection) -> AlertRow | None:
    query = select(alerts).where(alerts.c.due_at <= time.time()).order_by(alerts.c.created_at)
    row = connection.execute(query.limit(1)).first()
    return AlertRow(**row._asdict()) if row else None


def claim_alert(connection: Connection, row: AlertRow) -> bool:
    """Mark it before it is sent, so that no restart and no other worker sends it again."""
    unclaimed = update(alerts).where(alerts.c.id == row.id, alerts.c.tries == row.tries)
    return bool(connection.execute(unclaimed.values(tries=row.tries + 1, due_at=None)).rowcount)


def record_delivery(connection: Connection, row: AlertRow, retry_at: float | None) -> None:
    values = {"sent_to": row.sent_to, "due_at": retry_at}
    connection.execute(update(alerts).where(alerts.c.id == row.id), values)


def live_runs(connection: Connection, since: float) -> dict[int, float]:
    """Return the runs that a follower or a logger has written to since then, and their times."""
    is_logger = select(versions.c.run_id).where(
        versions.c.run_id == imports.c.run_id,
        versions.c.import_id == imports.c.id,
        versions.c.kind == "adds",
        versions.c.name == imports.c.source,
    )
    query = select(runs.c.id, runs.c.updated_at).join(imports, imports.c.run_id == runs.c.id)
    query = query.where(imports.c.seen_at >= since, imports.c.status != "undone")
    query = query.where(imports.c.source.endswith(FOLLOWED) | is_logger.exists())
    return {row.id: row.updated_at for row in connection.execute(query)}
