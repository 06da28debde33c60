"""The route for a run's reward audit."""

from fastapi import APIRouter

from rollscope.audit import Audit
from rollscope.model import Split
from rollscope_backend.api.dependencies import TheCatalog, TheRun
from rollscope_backend.api.replying import Reply, returns
from rollscope_backend.audit import auditing

router = APIRouter(tags=["behaviours"])


@router.get("/runs/{run}/audit", responses=returns(Audit))
def audit(catalog: TheCatalog, run: TheRun, split: Split | None = None) -> Reply:
    return Reply(auditing.audit(catalog, run, split))
