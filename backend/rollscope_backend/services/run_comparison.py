"""Runs against a baseline: their curves, and the tasks that differ most."""

import numpy as np

from rollscope.errors import InvalidRequestError
from rollscope.model import Split
from rollscope.slices import SummaryQuery
from rollscope.tasks import (
    MAX_COMPARED_RUNS,
    ComparedRun,
    Comparison,
    ComparisonQuery,
    CurvePoint,
    Difference,
    Measure,
    TaskChange,
)
from rollscope_backend.analysis.splits import SPLITS
from rollscope_backend.analysis.task_progress import FinalScores, ScoreChanges
from rollscope_backend.services.episodes import check_page
from rollscope_backend.services.filtering import Filtered, filter_warnings, filtered
from rollscope_backend.services.run_cache import Derived, RunCache
from rollscope_backend.services.runs import overview_of
from rollscope_backend.services.slices import summarise_alike
from rollscope_backend.services.tasks import task_steps_of, tasks_by_key
from rollscope_db.queries.runs import RunRow

_FINAL_SCORES = Derived[FinalScores](keep=4)
_Side = tuple[RunRow, FinalScores]


def compare_runs(cache: RunCache, query: ComparisonQuery) -> Comparison:
    check_page(0, query.limit)
    runs = list({run.key: run for run in map(cache.run, dict.fromkeys(query.runs))}.values())
    if not 2 <= len(runs) <= MAX_COMPARED_RUNS:
        raise InvalidRequestError(f"Name 2 to {MAX_COMPARED_RUNS} different runs to compare.")
    selections, warnings = zip(*(_select(cache, run, query) for run in runs), strict=True)
    # A run in which nothing matches has no say in which split the others show.
    present = [splits for one in selections if (splits := one.splits()) or not query.where]
    common = [split for split in SPLITS if present and all(split in one for one in present)]
    split = query.split or next(iter(common), None)
    curves = [
        _curves(cache, one, split, said) for one, said in zip(selections, warnings, strict=True)
    ]
    shown = [(one, curve.split) for one, curve in zip(selections, curves, strict=True)]
    if query.split_by:
        within = [filtered(cache, s.run, (*s.where, f"split={own}"), s.data) for s, own in shown]
        summaries = summarise_alike(
            cache, within, SummaryQuery(by=query.split_by, limit=query.slices)
        )
        for curve, summary in zip(curves, summaries, strict=True):
            curve.summary = summary
    baseline, *others = ((one.run, _final_scores(one, own, query.by)) for one, own in shown)
    differences = [_difference(cache, baseline, other, query.limit) for other in others]
    return Comparison(by=query.by, splits=common, runs=curves, differences=differences)


def _select(cache: RunCache, run: RunRow, query: ComparisonQuery) -> tuple[Filtered, list[str]]:
    data = cache.data(run)
    try:
        names = [query.split_by] if query.split_by else []
        warnings = filter_warnings(cache, run, data, query.where, names)
        return filtered(cache, run, query.where, data), warnings
    except InvalidRequestError as error:
        raise InvalidRequestError(f"Run {run.name!r}: {error}") from None


def _curves(
    cache: RunCache, selected: Filtered, split: Split | None, warnings: list[str]
) -> ComparedRun:
    run, overview = selected.run, overview_of(cache, selected, split)
    return ComparedRun(
        id=run.key,
        name=run.name,
        split=overview.split,
        episodes=overview.total.episodes,
        tasks=overview.task_count,
        mean_reward=overview.total.reward_mean,
        success_rate=overview.total.success_rate,
        length_field=overview.length_field,
        steps=[
            CurvePoint(
                one.train_step,
                one.episodes,
                one.reward_mean,
                one.success_rate,
                one.length,
                one.scored,
                one.judged,
                one.measured,
            )
            for one in overview.steps
        ],
        warnings=warnings,
    )


def _difference(cache: RunCache, baseline: _Side, other: _Side, limit: int) -> Difference:
    (baseline_run, before), (run, after) = baseline, other
    changes = ScoreChanges(before, after)

    def largest(sign: int) -> list[TaskChange]:
        moved = np.flatnonzero(sign * changes.change > 0)
        top = moved[np.argsort(-sign * changes.change[moved], kind="stable")[:limit]]
        names = (tasks_by_key(cache, one, changes.keys[top]) for one in (baseline_run, run))
        return [
            TaskChange(
                task=old.name,
                task_text=old.text or new.text,
                text_differs=bool(old.text and new.text and old.text != new.text),
                baseline=before.of(changes.in_baseline[index]),
                other=after.of(changes.in_other[index]),
                change=float(changes.change[index]),
            )
            for index, old, new in zip(top, *names, strict=True)
            if old and new
        ]

    mean, low, high = changes.interval()
    return Difference(
        run=run.name,
        run_id=run.key,
        shared=changes.shared,
        compared=len(changes.change),
        higher=int((changes.change > 0).sum()),
        lower=int((changes.change < 0).sum()),
        mean_change=mean,
        low=low,
        high=high,
        improved=largest(1),
        regressed=largest(-1),
    )


def _final_scores(selected: Filtered, split: Split, by: Measure) -> FinalScores:
    return selected.data.cached(_FINAL_SCORES).get(
        (split, by, selected.key), lambda: FinalScores(task_steps_of(selected, split), by)
    )
