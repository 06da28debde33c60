"""FastAPI dependencies and shared parameters, as annotated types."""

from typing import Annotated

from fastapi import Depends, Path, Query, Request

from rollscope.episodes import EpisodeFilters, EpisodeQuery, SearchScope
from rollscope.groups import GroupQuery
from rollscope.paging import MAX_PAGE
from rollscope_backend.services.run_cache import RunCache
from rollscope_backend.settings import Settings
from rollscope_db.queries.runs import RunRow

Where = Annotated[
    list[str] | None,
    Query(description="Conditions that must all hold, such as `reward<0.5` or `split=eval`."),
]
Sort = Annotated[str | None, Query(description="A field; `-reward` puts the highest first.")]
Offset = Annotated[int, Query(ge=0)]
Limit = Annotated[int, Query(ge=0, le=MAX_PAGE)]
Width = Annotated[int | None, Query(ge=16, le=1024, description="For a thumbnail.")]
Seconds = Annotated[
    float | None, Query(ge=0, description="Answer after about this long. Ask again for the rest.")
]


async def _cache(request: Request) -> RunCache:
    cache: RunCache = request.app.state.cache
    return cache


async def _settings(request: Request) -> Settings:
    settings: Settings = request.app.state.settings
    return settings


TheRunCache = Annotated[RunCache, Depends(_cache)]
TheSettings = Annotated[Settings, Depends(_settings)]


def _run(cache: TheRunCache, run: Annotated[str, Path(description="Its id or name.")]) -> RunRow:
    return cache.run(run)


async def _episode_filters(
    where: Where = None,
    search: str = "",
    regex: bool = False,
    match_case: bool = False,
    within: SearchScope = "all",
    sort: Sort = None,
) -> EpisodeFilters:
    return EpisodeFilters(
        where=tuple(where or ()),
        search=search,
        regex=regex,
        match_case=match_case,
        within=within,
        sort=sort,
    )


TheFilters = Annotated[EpisodeFilters, Depends(_episode_filters)]


async def _episode_query(
    filters: TheFilters,
    offset: Offset = 0,
    limit: Limit = 50,
    seconds: Seconds = None,
) -> EpisodeQuery:
    return EpisodeQuery(**vars(filters), offset=offset, limit=limit, seconds=seconds)


async def _group_query(
    where: Where = None, sort: Sort = None, offset: Offset = 0, limit: Limit = 50
) -> GroupQuery:
    return GroupQuery(where=tuple(where or ()), sort=sort, offset=offset, limit=limit)


TheRun = Annotated[RunRow, Depends(_run)]
TheEpisodeQuery = Annotated[EpisodeQuery, Depends(_episode_query)]
TheGroupQuery = Annotated[GroupQuery, Depends(_group_query)]
