"""Saved trackers. Only their queries are stored, so they are always up to date."""

import secrets
import time
from datetime import UTC, datetime

from rollscope.behaviours import NewTracker, Tracker, TrackQuery
from rollscope.errors import InvalidRequestError, NotFoundError
from rollscope.wire import printable
from rollscope_backend.services.behaviours.phrase_tracking import search_for
from rollscope_db.queries import trackers
from rollscope_db.queries.runs import RunRow, lock_run
from rollscope_db.queries.trackers import TrackerRow
from rollscope_db.store import Store

_MAX_NAME = 80


def save_tracker(store: Store, run: RunRow, author: str, request: NewTracker) -> Tracker:
    name, query = printable(" ".join(request.name.split())), request.query
    search_for(query)
    if not 0 < len(name) <= _MAX_NAME:
        raise InvalidRequestError(f"A tracker's name has 1 to {_MAX_NAME} characters.")
    if printable(query.text) != query.text:
        raise InvalidRequestError("Text with a NUL cannot be saved. In a regex, write it as \\x00.")
    fields = (name, query.text, query.regex, query.match_case, query.within, author, time.time())
    row = TrackerRow(secrets.token_hex(6), run.id, *fields)
    with store.writing() as connection:
        lock_run(connection, run.id)
        trackers.add_tracker(connection, row)
    return _describe(row)


def list_trackers(store: Store, run: RunRow) -> list[Tracker]:
    with store.reading() as connection:
        return [_describe(row) for row in trackers.trackers_of(connection, run.id)]


def delete_tracker(store: Store, tracker_id: str) -> None:
    with store.writing() as connection:
        if not trackers.delete_tracker(connection, printable(tracker_id)):
            raise NotFoundError(f"There is no tracker {tracker_id!r}. It may have been deleted.")


def _describe(row: TrackerRow) -> Tracker:
    return Tracker(
        id=row.id,
        name=row.name,
        query=TrackQuery(row.text, regex=row.regex, match_case=row.match_case, within=row.within),
        author=row.author,
        created_at=datetime.fromtimestamp(row.created_at, UTC),
    )
