"""Routes for the caller, access tokens and share links."""

from fastapi import APIRouter
from msgspec.structs import replace

from rollscope.team import Caller, Share, Token
from rollscope_backend.api.auth.permissions import TheIdentity, requires_role
from rollscope_backend.api.dependencies import TheRunCache, TheSettings
from rollscope_backend.api.request_bodies import TheNewShare, TheNewToken
from rollscope_backend.api.responses import Reply, returns
from rollscope_backend.services.access import shares, tokens

router = APIRouter(tags=["access"])


@router.get("/me", responses=returns(Caller))
@requires_role("guest")
async def get_caller(identity: TheIdentity, settings: TheSettings) -> Reply:
    return Reply(replace(identity.caller, public_url=settings.public_url))


@router.get("/tokens", responses=returns(list[Token]))
@requires_role("admin")
def list_tokens(cache: TheRunCache) -> Reply:
    return Reply(tokens.list_tokens(cache.store))


@router.post("/tokens", status_code=201, responses=returns(Token, 201))
@requires_role("admin")
def create_token(cache: TheRunCache, request: TheNewToken) -> Reply:
    """The reply holds the secret, which is not shown again."""
    return Reply(tokens.create_token(cache.store, request), 201)


@router.delete("/tokens/{name}", status_code=204)
@requires_role("admin")
def revoke_token(cache: TheRunCache, name: str) -> None:
    tokens.revoke_token(cache.store, name)


@router.get("/shares", responses=returns(list[Share]))
@requires_role("editor")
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
