"""Routes for tracking phrases."""

from fastapi import APIRouter

from rollscope.behaviours import Behaviour, Tracker, TrackQuery
from rollscope.episodes import SearchScope
from rollscope.model import Split
from rollscope_backend.api.auth.permissions import TheIdentity
from rollscope_backend.api.dependencies import Seconds, TheRun, TheRunCache
from rollscope_backend.api.request_bodies import TheNewTracker
from rollscope_backend.api.responses import Reply, returns
from rollscope_backend.services.behaviours import phrase_tracking, trackers

router = APIRouter(tags=["behaviours"])


@router.get("/runs/{run}/track", responses=returns(Behaviour))
def track(
    cache: TheRunCache,
    run: TheRun,
    text: str,
    regex: bool = False,
    match_case: bool = False,
    within: SearchScope = "policy",
    split: Split | None = None,
    seconds: Seconds = None,
) -> Reply:
    query = TrackQuery(text, regex=regex, match_case=match_case, within=within)
    return Reply(phrase_tracking.track(cache, run, query, split, seconds))


@router.get("/runs/{run}/trackers", responses=returns(list[Tracker]))
def list_trackers(cache: TheRunCache, run: TheRun) -> Reply:
    return Reply(trackers.list_trackers(cache.store, run))


@router.post("/runs/{run}/trackers", status_code=201, responses=returns(Tracker, 201))
def save_tracker(
    cache: TheRunCache, identity: TheIdentity, run: TheRun, request: TheNewTracker
) -> Reply:
    return Reply(trackers.save_tracker(cache.store, run, identity.caller.name, request), 201)


@router.delete("/trackers/{tracker_id}", status_code=204)
def delete_tracker(cache: TheRunCache, tracker_id: str) -> None:
    trackers.delete_tracker(cache.store, tracker_id)
