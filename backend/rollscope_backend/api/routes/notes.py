"""Routes for notes and tags."""

from fastapi import APIRouter

from rollscope.notes import Note, NotePage, NoteQuery
from rollscope_backend.api.auth.permissions import TheIdentity
from rollscope_backend.api.dependencies import Limit, Offset, TheRun, TheRunCache
from rollscope_backend.api.request_bodies import TheNewNote
from rollscope_backend.api.responses import Reply, returns
from rollscope_backend.services import notes

router = APIRouter(tags=["notes"])


@router.get("/runs/{run}/notes", responses=returns(NotePage))
def list_notes(
    cache: TheRunCache,
    run: TheRun,
    tag: str | None = None,
    author: str | None = None,
    search: str = "",
    offset: Offset = 0,
    limit: Limit = 50,
) -> Reply:
    query = NoteQuery(tag=tag, author=author, search=search, offset=offset, limit=limit)
    return Reply(notes.list_notes(cache, run, query))


@router.post("/episodes/{episode_id}/notes", status_code=201, responses=returns(Note, 201))
def add_note(cache: TheRunCache, identity: TheIdentity, episode_id: str, note: TheNewNote) -> Reply:
    return Reply(notes.add_note(cache, identity.caller, episode_id, note), 201)


@router.delete("/notes/{note_id}", status_code=204)
def delete_note(cache: TheRunCache, identity: TheIdentity, note_id: str) -> None:
    """By its author, or an admin."""
    notes.delete_note(cache, identity.caller, note_id)
