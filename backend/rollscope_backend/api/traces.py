"""The route for token traces."""

from typing import Annotated

from fastapi import APIRouter, Query

from rollscope.episodes import TraceValues
from rollscope_backend.api.dependencies import TheCatalog
from rollscope_backend.api.permissions import needs
from rollscope_backend.api.replying import Reply, returns
from rollscope_backend.catalog.traces import trace_values

router = APIRouter()


@router.get(
    "/episodes/{episode_id}/traces", responses=returns(list[TraceValues]), tags=["episodes"]
)
@needs("guest")
def get_traces(
    catalog: TheCatalog, episode_id: str, turn: Annotated[int | None, Query(ge=0)] = None
) -> Reply:
    """Every token with its logged values: of the whole episode, or of one turn."""
    return Reply(trace_values(catalog, episode_id, turn))
