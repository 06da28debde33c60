"""A run's task map, page by page, and one task's history."""

import math

import numpy as np
from msgspec.structs import asdict

from rollscope.episodes import EpisodeSummary
from rollscope.errors import InvalidRequestError, NotFoundError
from rollscope.model import Split
from rollscope.tasks import TaskDetail, TaskMap, TaskQuery, TaskSummary
from rollscope_backend import ids
from rollscope_backend.analysis.filters import Fields, page_of
from rollscope_backend.analysis.moments import or_none
from rollscope_backend.analysis.splits import SPLITS, main_split, splits_of
from rollscope_backend.analysis.task_progress import KINDS, Learning, Visits, find_visits
from rollscope_backend.analysis.text_search import Search
from rollscope_backend.services.episodes import check_page, summaries_of
from rollscope_backend.services.run_cache import Derived, RunCache, RunData
from rollscope_db.columns import Integers
from rollscope_db.prepared_rows import Task
from rollscope_db.queries.episodes import tasks_keyed
from rollscope_db.queries.runs import RunRow

_VISITS = Derived[Visits](keep=2)
_LEARNING = Derived[Learning](keep=2)
_ROLLOUTS_SHOWN = 16


def task_map(cache: RunCache, run: RunRow, query: TaskQuery) -> TaskMap:
    check_page(query.offset, query.limit)
    data = cache.data(run)
    splits = splits_of(data.columns)
    split = query.split or main_split(data.columns)
    found = _learning(data, split, query.solved_above)
    rows = found.order
    if query.kind:
        rows = rows[found.kind[rows] == KINDS.index(query.kind)]
    fields: Fields = {
        "episodes": lambda: found.episodes.astype(np.float64),
        "visits": lambda: found.visit_count.astype(np.float64),
        "mean_reward": lambda: found.mean_reward,
        "solved_rate": lambda: found.solved_rate,
        "change": lambda: found.change,
    }
    if query.sort and query.sort.removeprefix("-") not in fields:
        raise InvalidRequestError(f"Tasks sort by {', '.join(fields)}, not by {query.sort!r}.")
    page = page_of(fields, rows, query.sort, query.offset, query.limit)
    names = named(cache, run, found.visits.keys[page])
    counts = np.bincount(found.kind, minlength=len(KINDS)).tolist()
    return TaskMap(
        split=split,
        splits=splits,
        tasks=len(found.order),
        recurring=int((found.visit_count > 1).sum()),
        without_task=found.visits.without_task,
        kinds=dict(zip(KINDS, counts, strict=True)),
        solved_rule=found.rule,
        solved_inferred=bool(found.inferred.any()),
        spans=found.spans,
        pass_at_k=found.pass_at_k,
        total=len(rows),
        rows=[_summary(found, i, name) for i, name in zip(page, names, strict=True) if name],
    )


def task_detail(
    cache: RunCache, run: RunRow, task: str, split: Split | None, solved_above: float | None
) -> TaskDetail:
    data, key = cache.data(run), ids.task_key(task)
    own = data.columns.keys["task_key"] == key
    splits = [one for one in SPLITS if (own & data.columns.labels["split"].equals(one)).any()]
    split = split or next(iter(splits), None)
    (name,) = named(cache, run, np.array([key]))
    if name is None or split is None or split not in splits:
        where = f" in its {split} split" if splits else ""
        raise NotFoundError(f"Run {run.name!r} has no task {task!r}{where}.")
    found = _learning(data, split, solved_above)
    visits = found.visits
    index = int(np.searchsorted(visits.keys, key))

    def rollouts(visit: int | None) -> list[EpisodeSummary]:
        if visit is None:
            return []
        start, end = np.searchsorted(visits.visit, [visit, visit + 1])
        rows = visits.rows[start:end][np.argsort(-visits.reward[start:end], kind="stable")]
        shown = np.linspace(0, len(rows) - 1, min(len(rows), _ROLLOUTS_SHOWN)).round().astype(int)
        return summaries_of(cache, run, data, rows[shown], Search("", False, False, "all"))

    first, last = found.first_and_last(index)
    return TaskDetail(
        **asdict(_summary(found, index, name)),
        split=split,
        splits=splits,
        solved_rule=found.rule,
        history=found.history(index),
        first_rollouts=rollouts(first),
        last_rollouts=rollouts(last),
    )


def named(cache: RunCache, run: RunRow, keys: Integers) -> list[Task | None]:
    """None for a task that an undo has just removed."""
    with cache.store.reading() as connection:
        tasks = tasks_keyed(connection, run.id, keys.tolist())
    return [tasks.get(key) for key in keys.tolist()]


def _learning(data: RunData, split: Split, solved_above: float | None) -> Learning:
    if solved_above is not None and not math.isfinite(solved_above):
        raise InvalidRequestError("The reward above which a task is solved must be finite.")
    key = (split, solved_above)
    return data.cached(_LEARNING).get(key, lambda: Learning(visits_of(data, split), solved_above))


def _summary(found: Learning, index: int, task: Task) -> TaskSummary:
    early, late = found.ends(index)
    return TaskSummary(
        task=task.name,
        task_text=task.text,
        kind=KINDS[found.kind[index]],
        solved_inferred=bool(found.inferred[index]),
        visits=int(found.visit_count[index]),
        episodes=int(found.episodes[index]),
        mean_reward=or_none(found.mean_reward[index]),
        solved_rate=or_none(found.solved_rate[index]),
        early=early,
        late=late,
        change=or_none(found.change[index]),
        p_value=or_none(found.p_value[index]),
        pass_at_k={k: or_none(values[index]) for k, values in found.passes.items()},
        cells=found.cells(index),
    )


def visits_of(data: RunData, split: Split) -> Visits:
    return data.cached(_VISITS).get(split, lambda: find_visits(data.columns, split))
