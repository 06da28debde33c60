"""The route for the reward audit."""

from fastapi import APIRouter

from rollscope.audit import Audit
from rollscope.model import Split
from rollscope_backend.api.dependencies import TheRun, TheRunCache
from rollscope_backend.api.responses import Reply, returns
from rollscope_backend.services import audit

router = APIRouter(tags=["audit"])


@router.get("/runs/{run}/audit", responses=returns(Audit), name="audit")
def get_audit(cache: TheRunCache, run: TheRun, split: Split | None = None) -> Reply:
    return Reply(audit.audit(cache, run, split))
