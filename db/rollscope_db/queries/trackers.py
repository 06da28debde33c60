"""Rows of `trackers`."""

from dataclasses import asdict, dataclass

from sqlalchemy import Connection, delete, exc, insert, select

from rollscope.episodes import SearchScope
from rollscope.errors import ConflictError
from rollscope_db.tables import trackers


@dataclass(frozen=True)
class TrackerRow:
    id: str
    run_id: int
    name: str
    text: str
    regex: bool
    match_case: bool
    within: SearchScope
    author: str
    created_at: float


def add_tracker(connection: Connection, tracker: TrackerRow) -> None:
    try:
        connection.execute(insert(trackers).values(asdict(tracker)))
    except exc.IntegrityError:
        raise ConflictError(f"This run has a tracker named {tracker.name!r} already.") from None


def trackers_of(connection: Connection, run_id: int) -> list[TrackerRow]:
    query = select(trackers).where(trackers.c.run_id == run_id).order_by(trackers.c.created_at)
    return [TrackerRow(*row) for row in connection.execute(query)]


def delete_tracker(connection: Connection, tracker_id: str) -> bool:
    return bool(connection.execute(delete(trackers).where(trackers.c.id == tracker_id)).rowcount)
