"""Routes for one episode or one group."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from rollscope.episodes import EpisodeDetail
from rollscope.groups import GroupDetail
from rollscope_backend.access.shares import episode_for, group_for
from rollscope_backend.api.dependencies import TheCatalog
from rollscope_backend.api.permissions import TheIdentity, needs
from rollscope_backend.api.replying import Reply, returns
from rollscope_backend.catalog import episodes, groups
from rollscope_renderers.images import thumbnail

router = APIRouter(tags=["episodes"])

# The address holds the hash of the content, which therefore never changes.
_FOREVER = {"Cache-Control": "private, max-age=31536000, immutable"}


@router.get("/episodes/{episode_id}", responses=returns(EpisodeDetail))
@needs("guest")
def get_episode(catalog: TheCatalog, identity: TheIdentity, episode_id: str) -> Reply:
    return Reply(episode_for(identity.caller, episodes.episode_detail(catalog, episode_id)))


@router.get("/episodes/{episode_id}/source", response_class=Response)
def get_source(catalog: TheCatalog, episode_id: str) -> Response:
    """The record or records that the episode was read from, as plain text."""
    return Response(episodes.episode_source(catalog, episode_id), media_type="text/plain")


@router.get("/episodes/{episode_id}/images/{blob}", response_class=Response)
@needs("guest")
def get_image(
    catalog: TheCatalog,
    episode_id: str,
    blob: str,
    width: Annotated[int | None, Query(ge=16, le=1024, description="For a thumbnail.")] = None,
) -> Response:
    image, data = episodes.episode_image(catalog, episode_id, blob)
    if width is None:
        return Response(data, media_type=image.media_type, headers=_FOREVER)
    return Response(thumbnail(data, width), media_type="image/jpeg", headers=_FOREVER)


@router.get("/groups/{group_id}", responses=returns(GroupDetail))
@needs("guest")
def get_group(catalog: TheCatalog, identity: TheIdentity, group_id: str) -> Reply:
    return Reply(group_for(identity.caller, groups.group_detail(catalog, group_id)))
