"""The route that open pages poll. It reads the runs' own rows, and counts nothing."""

from fastapi import APIRouter

from rollscope.runs import Arrivals
from rollscope.wire import printable
from rollscope_backend.api.dependencies import TheRunCache
from rollscope_backend.api.responses import Reply, returns
from rollscope_db.queries import runs

router = APIRouter(tags=["runs"])


@router.get("/arrivals", responses=returns(list[Arrivals]))
def list_arrivals(cache: TheRunCache, run: str | None = None) -> Reply:
    """Of every run, or of `run`. A run that does not exist is left out."""
    with cache.store.reading() as connection:
        found = [runs.find_run(connection, printable(run))] if run else runs.list_runs(connection)
    return Reply([Arrivals(row.key, row.next_episode, row.version) for row in found if row])
