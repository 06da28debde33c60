"""The route behind an episode's Rendered switch."""

from typing import Annotated, Any

from fastapi import APIRouter, Query

from rollscope.model import Reasoning, Text
from rollscope_backend.api.dependencies import Offset, TheCatalog
from rollscope_backend.api.permissions import needs
from rollscope_backend.api.replying import Reply, returns
from rollscope_backend.catalog.episodes import open_episode

router = APIRouter(tags=["episodes"])


@router.get("/episodes/{episode_id}/rendered", responses=returns(list[list[Any]]))
@needs("guest")
def get_rendered(
    catalog: TheCatalog,
    episode_id: str,
    offset: Offset = 0,
    limit: Annotated[int, Query(ge=1, le=100)] = 20,
) -> Reply:
    """For each part of each message, its Markdown as `[tag, attributes, children]`, or null."""
    from rollscope_renderers.markdown import render  # Its tables of symbols are slow to load.

    messages = open_episode(catalog, episode_id).episode.messages[offset : offset + limit]
    return Reply(
        [
            [render(part.text) if isinstance(part, Text | Reasoning) else None for part in m.parts]
            for m in messages
        ]
    )
