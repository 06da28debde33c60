"""Routes for a run's findings, and for the phrases that the same analysis lists."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from starlette.concurrency import run_in_threadpool

from rollscope.behaviours import Discovery
from rollscope.columns import Column
from rollscope.findings import Findings
from rollscope.model import Split
from rollscope_backend.api.auth.permissions import TheIdentity
from rollscope_backend.api.dependencies import TheRun, TheRunCache
from rollscope_backend.api.responses import Reply, returns
from rollscope_backend.services.findings import keeping, stored, waiting

router = APIRouter(tags=["findings"])

Wait = Annotated[bool, Query(description="Answer only once the analysis covers the run as it is.")]


@router.get("/runs/{run}/findings", responses=returns(Findings))
async def get_findings(
    request: Request,
    cache: TheRunCache,
    run: TheRun,
    split: Split | None = None,
    wait: Wait = False,
) -> Reply:
    since = await request.app.state.analyses.wait(run) if wait else None
    return await run_in_threadpool(
        lambda: Reply(stored.get_findings(cache.store, cache.run(run.key), split, since))
    )


@router.put("/runs/{run}/findings/meaning", status_code=204)
def set_meaning(cache: TheRunCache, run: TheRun, wanted: bool = True) -> None:
    """Analyse the run with sentence embeddings from now on. The first use downloads the model."""
    waiting.set_meaning(cache.store, run, wanted=wanted)


@router.post("/runs/{run}/findings/{finding_id}/column", responses=returns(Column))
def keep_finding(
    cache: TheRunCache,
    identity: TheIdentity,
    run: TheRun,
    finding_id: str,
    split: Split | None = None,
    name: str = "",
) -> Reply:
    return Reply(keeping.keep_finding(cache, run, identity.caller.name, split, finding_id, name))


@router.get("/runs/{run}/discover", responses=returns(Discovery))
async def discover(
    request: Request, cache: TheRunCache, run: TheRun, split: Split | None = None, wait: Wait = True
) -> Reply:
    if wait:
        await request.app.state.analyses.wait(run)
    return await run_in_threadpool(lambda: Reply(stored.get_discovery(cache, run, split)))
