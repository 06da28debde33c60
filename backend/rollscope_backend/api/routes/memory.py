"""Routes for memory agents: whether their memories kept the answer."""

from fastapi import APIRouter

from rollscope.memory import GroupMemory, RunMemory
from rollscope.model import Split
from rollscope_backend.api.auth.permissions import requires_role
from rollscope_backend.api.dependencies import TheRun, TheRunCache
from rollscope_backend.api.responses import Reply, returns
from rollscope_backend.services import memory

router = APIRouter(tags=["memory"])


@router.get("/runs/{run}/memory", responses=returns(RunMemory))
def get_run_memory(cache: TheRunCache, run: TheRun, split: Split | None = None) -> Reply:
    return Reply(memory.run_memory(cache, run, split))


@router.get("/groups/{group_id}/memory", responses=returns(GroupMemory))
@requires_role("guest")
def get_group_memory(cache: TheRunCache, group_id: str) -> Reply:
    return Reply(memory.group_memory(cache, group_id))
