"""Routes for a run's tasks."""

from typing import Annotated

from fastapi import APIRouter, Query

from rollscope.model import Split
from rollscope.tasks import (
    TaskDetail,
    TaskKind,
    TaskMap,
    TaskQuery,
)
from rollscope_backend.api.dependencies import Limit, Offset, Sort, TheRun, TheRunCache, Where
from rollscope_backend.api.responses import Reply, returns
from rollscope_backend.services import tasks

router = APIRouter(tags=["tasks"])

SolvedAbove = Annotated[
    float | None, Query(description="Count a reward above this as solved, ignoring `success`.")
]


@router.get("/runs/{run}/tasks", responses=returns(TaskMap))
def task_map(
    cache: TheRunCache,
    run: TheRun,
    split: Split | None = None,
    solved_above: SolvedAbove = None,
    kind: TaskKind | None = None,
    sort: Sort = None,
    offset: Offset = 0,
    limit: Limit = 50,
    where: Where = None,
    search: Annotated[str, Query(description="Part of a task's name or text.")] = "",
) -> Reply:
    query = TaskQuery(
        split=split,
        solved_above=solved_above,
        kind=kind,
        sort=sort,
        offset=offset,
        limit=limit,
        where=tuple(where or ()),
        search=search,
    )
    return Reply(tasks.task_map(cache, run, query))


@router.get("/runs/{run}/task", responses=returns(TaskDetail))
def task_detail(
    cache: TheRunCache,
    run: TheRun,
    task: str = "",
    split: Split | None = None,
    solved_above: SolvedAbove = None,
    where: Where = None,
) -> Reply:
    return Reply(tasks.task_detail(cache, run, task, split, solved_above, where or ()))
