"""Routes for groups."""

from fastapi import APIRouter

from rollscope.groups import GroupDetail, GroupPage
from rollscope_backend.api.auth.permissions import TheIdentity, requires_role
from rollscope_backend.api.dependencies import (
    TheGroupQuery,
    TheRun,
    TheRunCache,
)
from rollscope_backend.api.responses import Reply, returns
from rollscope_backend.services import groups
from rollscope_backend.services.access.shares import redact_group

router = APIRouter(tags=["groups"])


@router.get("/runs/{run}/groups", responses=returns(GroupPage))
def list_groups(cache: TheRunCache, run: TheRun, query: TheGroupQuery) -> Reply:
    """Fields: train_step, split, task, size, mean, spread, signal and uneven.

    Conditions on episode fields must all hold for one of a group's episodes.
    """
    return Reply(groups.list_groups(cache, run, query))


@router.get("/groups/{group_id}", responses=returns(GroupDetail))
@requires_role("guest")
def get_group(cache: TheRunCache, identity: TheIdentity, group_id: str) -> Reply:
    return Reply(redact_group(identity.caller, groups.group_detail(cache, group_id)))
