"""Routes for series and descriptors."""

from typing import Annotated

from fastapi import APIRouter, Query

from rollscope.episodes import SeriesValues
from rollscope.model import Split
from rollscope.overview import DescriptorMap
from rollscope_backend.api.auth.permissions import needs
from rollscope_backend.api.dependencies import Offset, TheRun, TheRunCache
from rollscope_backend.api.responses import Reply, returns
from rollscope_backend.services import control

router = APIRouter()

Dimension = Annotated[int, Query(ge=0, description="A dimension of the descriptor space.")]


@router.get("/episodes/{episode_id}/series", responses=returns(SeriesValues), tags=["episodes"])
@needs("guest")
def get_series(
    cache: TheRunCache,
    episode_id: str,
    name: str,
    offset: Offset = 0,
    limit: Annotated[int, Query(ge=1, le=64)] = 8,
) -> Reply:
    """Every row of `limit` columns, from column `offset`."""
    return Reply(control.series_values(cache, episode_id, name, offset, limit))


@router.get("/runs/{run}/descriptors", responses=returns(DescriptorMap), tags=["runs"])
def get_descriptors(
    cache: TheRunCache, run: TheRun, split: Split = "train", x: Dimension = 0, y: Dimension = 1
) -> Reply:
    return Reply(control.descriptor_map(cache, run, split, x, y))
