"""Routes for runs, and for the lists within one."""

from fastapi import APIRouter

from rollscope.episodes import EpisodePage, Field
from rollscope.groups import GroupPage
from rollscope.model import Split
from rollscope.overview import Overview
from rollscope.runs import Arrivals, Run
from rollscope_backend.api.dependencies import (
    TheEpisodeQuery,
    TheGroupQuery,
    TheRun,
    TheRunCache,
    TheSettings,
)
from rollscope_backend.api.request_bodies import TheRunChange
from rollscope_backend.api.responses import Reply, returns
from rollscope_backend.services import episodes, fields, groups, runs

router = APIRouter(tags=["runs"])


@router.get("/runs", responses=returns(list[Run]))
def list_runs(cache: TheRunCache) -> Reply:
    return Reply(runs.list_runs(cache))


@router.get("/runs/{run}", responses=returns(Run))
def get_run(cache: TheRunCache, run: TheRun) -> Reply:
    return Reply(runs.describe_run(cache, run))


@router.patch("/runs/{run}", responses=returns(Run))
def change_run(cache: TheRunCache, run: TheRun, change: TheRunChange) -> Reply:
    """Rename or describe a run, or choose its advantage estimator."""
    return Reply(runs.change_run(cache, run, change))


@router.delete("/runs/{run}", status_code=204)
def delete_run(cache: TheRunCache, settings: TheSettings, run: TheRun) -> None:
    runs.delete_run(cache.store, settings, run.id)


@router.get("/runs/{run}/overview", responses=returns(Overview))
def get_overview(cache: TheRunCache, run: TheRun, split: Split | None = None) -> Reply:
    return Reply(runs.run_overview(cache, run, split))


@router.get("/runs/{run}/fields", responses=returns(list[Field]))
def list_fields(cache: TheRunCache, run: TheRun) -> Reply:
    """What this run's episodes can be filtered and sorted by."""
    return Reply(fields.describe_fields(cache, run))


@router.get("/runs/{run}/episodes", responses=returns(EpisodePage))
def list_episodes(cache: TheRunCache, run: TheRun, query: TheEpisodeQuery) -> Reply:
    return Reply(episodes.list_episodes(cache, run, query))


@router.get("/runs/{run}/groups", responses=returns(GroupPage))
def list_groups(cache: TheRunCache, run: TheRun, query: TheGroupQuery) -> Reply:
    """Fields: train_step, split, task, size, mean, spread, signal and uneven."""
    return Reply(groups.list_groups(cache, run, query))


@router.get("/arrivals", responses=returns(list[Arrivals]))
def list_arrivals(cache: TheRunCache, run: str | None = None) -> Reply:
    """Whether each run, or `run`, has changed. Pages poll this. Unknown runs are left out."""
    return Reply(runs.list_arrivals(cache, run))
