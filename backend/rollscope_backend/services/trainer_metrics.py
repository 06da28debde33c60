"""The trainer's own metrics: a run's series, and their points."""

import difflib
import json
import math
from collections import defaultdict
from collections.abc import Iterator
from typing import cast

import numpy as np

from rollscope.errors import NotFoundError
from rollscope.trainer_metrics import MetricSeries, NotFinite, TrainerMetric, TrainerMetrics
from rollscope_backend.analysis.trainer_metrics.axes import axis_warning
from rollscope_backend.analysis.trainer_metrics.curves import Curve, Log, curves_of, thinned
from rollscope_backend.analysis.trainer_metrics.kinds import kinds_of, split_of
from rollscope_backend.services.run_cache import RunCache
from rollscope_db.metric_points import Points, concatenate
from rollscope_db.queries.metric_logs import MetricLog, StoredLogs
from rollscope_db.queries.runs import RunRow
from rollscope_db.store import Store


def list_metrics(cache: RunCache, run: RunRow) -> TrainerMetrics:
    if not (curves := _cached_curves(cache, run)):
        return TrainerMetrics(run.metrics_version, [])
    totals, kinds = cache.totals(run)[0], kinds_of(curves)
    start, end = totals.first_step, totals.last_step
    episodes = None if start is None or end is None else (start, end)
    metrics = [
        TrainerMetric(
            name=name,
            kind=kinds.get(name),
            split=split_of(curve),
            points=len(curve.steps),
            first_step=(first := int(curve.steps[0])),
            last_step=(last := int(curve.steps[-1])),
            last_value=_finite(float(curve.values[-1])),
            not_finite=len(curve.steps) - int(np.count_nonzero(np.isfinite(curve.values))),
            superseded=curve.superseded,
            axis_warning=axis_warning(first, last, episodes),
        )
        for name, curve in curves.items()
    ]
    return TrainerMetrics(run.metrics_version, metrics)


def metric_series(cache: RunCache, run: RunRow, name: str, limit: int | None) -> MetricSeries:
    curves = _cached_curves(cache, run)
    if (curve := curves.get(name)) is None:
        close = [one for one in curves if name in one] or difflib.get_close_matches(name, curves)
        advice = f" Similar: {', '.join(close[:3])}." if close else ""
        raise NotFoundError(f"The run has no trainer metric {name!r}.{advice}")
    chosen = thinned(curve.values, limit or len(curve.values))
    steps, values = curve.steps[chosen].tolist(), curve.values[chosen].tolist()
    pairs = zip(steps, values, strict=True)
    odd = {step: cast(NotFinite, str(value)) for step, value in pairs if not math.isfinite(value)}
    return MetricSeries(name, steps, list(map(_finite, values)), odd)


def metrics_jsonl(store: Store, run: RunRow) -> Iterator[bytes]:
    """Yield a line for each step, in a form that an import reads back under the same names."""
    if not (curves := _load_curves(store, run)):
        return
    names = list(curves)
    series = np.repeat(np.arange(len(names)), [len(one.steps) for one in curves.values()])
    steps = np.concatenate([one.steps for one in curves.values()])
    values = np.concatenate([one.values for one in curves.values()])
    order = np.argsort(steps, kind="stable")
    for at in np.split(order, np.flatnonzero(np.diff(steps[order])) + 1):
        data = dict(zip((names[n] for n in series[at].tolist()), values[at].tolist(), strict=True))
        yield json.dumps({"step": int(steps[at[0]]), "metrics": data}).encode() + b"\n"


def _cached_curves(cache: RunCache, run: RunRow) -> dict[str, Curve]:
    if not run.metrics_version:
        return {}
    return cache.metrics_of(run).get(run.metrics_version, lambda: _load_curves(cache.store, run))


def _load_curves(store: Store, run: RunRow) -> dict[str, Curve]:
    with store.reading() as connection:
        stored = StoredLogs(connection, run.id)
    copies: defaultdict[int, list[MetricLog]] = defaultdict(list)
    batches: defaultdict[str, list[MetricLog]] = defaultdict(list)
    for row in stored.latest():
        (copies[row.start_key] if row.batch is None else batches[row.import_id]).append(row)
    found = [one for rows in copies.values() for one in _without_prefixes(stored, rows)]
    for rows in batches.values():
        rows.sort(key=lambda row: row.batch or 0)
        found.append((rows[0], concatenate(map(stored.points, rows))))
    found.sort(key=lambda one: one[0].number)
    return curves_of(
        [
            Log(row.format, tuple(filter(None, row.place.split("/"))), row.written_at, points)
            for row, points in found
        ]
    )


def _without_prefixes(stored: StoredLogs, rows: list[MetricLog]) -> list[tuple[MetricLog, Points]]:
    """An older copy of a log, or an earlier checkpoint, says nothing of its own."""
    kept: list[tuple[MetricLog, Points]] = []
    for row in sorted(rows, key=lambda row: (row.size, row.number), reverse=True):
        points = stored.points(row)
        if all(points.shared_with(longer) < row.size for _, longer in kept):
            kept.append((row, points))
    return kept


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None
