"""Rows of `notes`. They point to an episode's number, which a repeated import never changes."""

import hashlib
from collections.abc import Collection
from dataclasses import asdict, dataclass
from datetime import UTC, datetime

from sqlalchemy import Connection, delete, insert, select

from rollscope.notes import Note
from rollscope_db.dialects import in_chunks, insert_new
from rollscope_db.queries.runs import RunRow
from rollscope_db.tables import notes


@dataclass(frozen=True)
class NoteRow:
    id: str
    run_id: int
    episode: int
    turn: int | None
    author: str
    created_at: float
    text: str
    tags: list[str]


def add_note(connection: Connection, note: NoteRow) -> None:
    connection.execute(insert(notes).values(asdict(note)))


def imported_note(run: RunRow, episode: int, note: Note) -> NoteRow:
    """Its id follows from its content, so that a note imported again is known."""
    content = (note.turn, note.author, note.created_at.timestamp(), note.text, note.tags)
    key = hashlib.sha256(repr((run.key, episode, content)).encode()).hexdigest()[:16]
    return NoteRow(key, run.id, episode, *content)


def add_new_notes(connection: Connection, rows: Collection[NoteRow]) -> None:
    """Add imported notes, all of one run, except those that their episodes have already."""
    if rows:
        known = notes_of(connection, next(iter(rows)).run_id, {row.episode for row in rows})
        contents = set(map(_content, known))
        if new := [asdict(row) for row in rows if _content(row) not in contents]:
            connection.execute(insert_new(connection, notes), new)


def _content(note: NoteRow) -> tuple[object, ...]:
    # As a datetime, the time is rounded as it is in an export.
    return (
        note.episode,
        note.turn,
        note.author,
        datetime.fromtimestamp(note.created_at, UTC),
        note.text,
        *note.tags,
    )


def count_notes(connection: Connection, run_id: int, episodes: Collection[int]) -> int:
    noted = connection.scalars(select(notes.c.episode).where(notes.c.run_id == run_id))
    return sum(episode in episodes for episode in noted)


def notes_of(
    connection: Connection, run_id: int, episodes: Collection[int] | None = None
) -> list[NoteRow]:
    """Of the whole run, or of some episodes. An episode's notes come oldest first."""
    query = select(notes).where(notes.c.run_id == run_id).order_by(notes.c.created_at)
    queries = (
        [query]
        if episodes is None
        else [query.where(notes.c.episode.in_(chunk)) for chunk in in_chunks(episodes)]
    )
    return [NoteRow(*row) for one in queries for row in connection.execute(one)]


def find_note(connection: Connection, note_id: str) -> NoteRow | None:
    row = connection.execute(select(notes).where(notes.c.id == note_id)).first()
    return NoteRow(*row) if row else None


def delete_note(connection: Connection, note_id: str) -> None:
    connection.execute(delete(notes).where(notes.c.id == note_id))
