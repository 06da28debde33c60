"""The route for a run's summary, whole or split by a field."""

from typing import Annotated

from fastapi import APIRouter, Query

from rollscope.episodes import SearchScope
from rollscope.slices import Summary, SummaryQuery
from rollscope_backend.api.dependencies import TheRun, TheRunCache, Where
from rollscope_backend.api.responses import Reply, returns
from rollscope_backend.services import slices

router = APIRouter(tags=["runs"])


@router.get("/runs/{run}/summary", responses=returns(Summary))
def get_summary(
    cache: TheRunCache,
    run: TheRun,
    by: Annotated[str | None, Query(description="A field, metric or column to split by.")] = None,
    where: Where = None,
    search: str = "",
    regex: bool = False,
    match_case: bool = False,
    within: SearchScope = "all",
    plot: Annotated[list[str] | None, Query(description="Fields to average by step.")] = None,
    curves: bool = True,
    limit: Annotated[int | None, Query(ge=0, description="Keep the largest slices.")] = None,
) -> Reply:
    """Each slice's count, mean reward with a 95% interval, within-group effect and curve."""
    query = SummaryQuery(
        by=by or None,
        where=tuple(where or ()),
        search=search,
        regex=regex,
        match_case=match_case,
        within=within,
        plot=tuple(filter(None, plot or ())),
        curves=curves,
        limit=limit,
    )
    return Reply(slices.summarise_run(cache, run, query))
