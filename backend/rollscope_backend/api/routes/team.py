"""Routes for the caller, tokens, share links and notes."""

from fastapi import APIRouter
from msgspec.structs import replace

from rollscope.notes import Note, NotePage, NoteQuery
from rollscope.team import Caller, Share, Token
from rollscope_backend.api.auth.permissions import TheIdentity, needs
from rollscope_backend.api.dependencies import Limit, Offset, TheRun, TheRunCache, TheSettings
from rollscope_backend.api.request_bodies import TheNewNote, TheNewShare, TheNewToken
from rollscope_backend.api.responses import Reply, returns
from rollscope_backend.services import notes
from rollscope_backend.services.access import shares, tokens

router = APIRouter(tags=["team"])


@router.get("/me", responses=returns(Caller))
@needs("guest")
async def get_caller(identity: TheIdentity, settings: TheSettings) -> Reply:
    return Reply(replace(identity.caller, public_url=settings.public_url))


@router.get("/tokens", responses=returns(list[Token]))
@needs("admin")
def list_tokens(cache: TheRunCache) -> Reply:
    return Reply(tokens.list_tokens(cache.store))


@router.post("/tokens", status_code=201, responses=returns(Token, 201))
@needs("admin")
def create_token(cache: TheRunCache, request: TheNewToken) -> Reply:
    """The reply holds the secret, which cannot be had again."""
    return Reply(tokens.create_token(cache.store, request), 201)


@router.delete("/tokens/{name}", status_code=204)
@needs("admin")
def revoke_token(cache: TheRunCache, name: str) -> None:
    tokens.revoke_token(cache.store, name)


@router.get("/shares", responses=returns(list[Share]))
@needs("editor")
def list_shares(cache: TheRunCache, target: str | None = None) -> Reply:
    """The links that still work."""
    return Reply(shares.list_shares(cache.store, target))


@router.post("/shares", status_code=201, responses=returns(Share, 201))
def create_share(
    cache: TheRunCache, settings: TheSettings, identity: TheIdentity, request: TheNewShare
) -> Reply:
    return Reply(shares.create_share(cache, identity, request, settings.public_url), 201)


@router.delete("/shares/{share_id}", status_code=204)
def revoke_share(cache: TheRunCache, share_id: str) -> None:
    shares.revoke_share(cache.store, share_id)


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
