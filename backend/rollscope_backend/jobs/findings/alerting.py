"""The alerts that an analysis raises: a new warning, or a column past its threshold."""

import math
import time
from collections.abc import Iterator, Mapping
from urllib.parse import urlencode

import numpy as np

from rollscope.findings import RunFinding
from rollscope.model import Split
from rollscope_backend.analysis.findings.evidence import steps_in_words
from rollscope_backend.analysis.findings.frame import Frame
from rollscope_backend.analysis.splits import main_split
from rollscope_backend.jobs.findings.run_state import RunState
from rollscope_backend.jobs.findings.split_analysis import StoredSplit
from rollscope_db.columns import Floats, Labels
from rollscope_db.queries import alerts
from rollscope_db.queries.alerts import AlertRow
from rollscope_db.queries.scans import ScanRow

_FALSE_ALARMS = 0.05
_AUDIT_EPISODES = 200
_THRESHOLD_Z, _THRESHOLD_UNITS = 3.5, 16


def alerts_for(
    state: RunState,
    found: Mapping[Split, StoredSplit],
    before: Mapping[Split, StoredSplit],
    look: int,
) -> list[AlertRow]:
    """`look` counts the analyses of this run, and `before` is the last one's result."""
    run, settings = state.run, state.settings
    if not settings.alert_urls:
        return []
    with state.store.reading() as connection:
        if run.id not in alerts.live_runs(
            connection, time.time() - 60 * settings.alert_silence_minutes
        ):
            return []
    news = []
    for split, stored in found.items():
        earlier = before[split].findings.findings if split in before else []
        for one in stored.findings.findings:
            if one.level != "info" and is_sure(one, earlier, look):
                link = f"findings?{urlencode({'run': run.key, 'split': split, 'id': one.id})}"
                subjects = [f"{split}/{subject}" for subject in stored.subjects[one.id]]
                news.append(AlertRow(run.id, subjects, one.level, one.title, link))
    return [*news, *(alert for row in state.scans if row.alert for alert in _crossing(state, row))]


def is_sure(one: RunFinding, earlier: list[RunFinding], look: int) -> bool:
    """The looks at a run share one chance of a false alarm: the k-th gets 1 / (k (k + 1)) of it."""
    if one.p_value is not None:
        return one.p_value <= _FALSE_ALARMS / (look * (look + 1))
    # These are counts, which a step that is still arriving can tip.
    if one.kind == "audit":
        lasts = any(old.id == one.id and old.level != "info" for old in earlier)
        return lasts and one.episodes >= _AUDIT_EPISODES
    return True


def _crossing(state: RunState, row: ScanRow) -> Iterator[AlertRow]:
    assert row.alert
    if isinstance(values := state.values_of(row), Labels):
        return
    split = main_split(state.columns)
    frame = Frame.of(
        state.columns, state.groups, np.flatnonzero(state.columns.labels["split"].equals(split))
    )
    means, steps = frame.by_unit(values[frame.rows]), frame.step[frame.firsts]
    order = np.lexsort((frame.firsts, np.nan_to_num(steps)))
    order = order[~np.isnan(means[order])]
    sign, limit = 1 if row.alert[0] == ">" else -1, float(row.alert[1:])
    if count := _latest_past(sign * (means[order] - limit)):
        latest = order[-count:]
        when = "the latest episodes"
        if not np.isnan(steps[latest]).any():
            when = steps_in_words(steps[latest].min(), steps[latest].max())
        side = "above" if sign > 0 else "below"
        mean = means[latest].mean()
        text = f"The column {row.name} is {side} {limit:g}: its mean in {when} is {mean:.3g}."
        link = f"run?{urlencode({'run': state.run.key, 'plot': row.field})}"
        yield AlertRow(state.run.id, [f"column/{row.id}/{row.alert}"], "warning", text, link)


def _latest_past(excess: Floats) -> int:
    """Return how many of the latest groups have a mean above 0 beyond noise, or 0."""
    count = _THRESHOLD_UNITS
    while count <= len(excess):
        latest = excess[-count:]
        # About the threshold and not the mean, so that a few equal values prove nothing.
        spread = math.sqrt(latest @ latest / count)
        if latest.mean() > 0 and latest.mean() * math.sqrt(count) >= _THRESHOLD_Z * spread:
            return count
        count *= 2
    return 0
