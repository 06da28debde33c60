"""Keeping a finding as one of the run's own columns."""

import numpy as np

from rollscope.columns import Column, Results
from rollscope.errors import ConflictError, InvalidRequestError, NotFoundError
from rollscope.model import Split
from rollscope_backend import ids
from rollscope_backend.services.columns.values import column_of
from rollscope_backend.services.findings.stored import stored_split
from rollscope_backend.services.run_cache import RunCache
from rollscope_backend.services.scans.definitions import define_column
from rollscope_backend.services.scans.sent_values import set_values
from rollscope_db.queries.runs import RunRow


def keep_finding(
    cache: RunCache, run: RunRow, author: str, split: Split | None, finding_id: str, name: str
) -> Column:
    stored = stored_split(cache.store, run, split)
    found = [one for one in stored.findings.findings if one.id == finding_id] if stored else []
    if not (stored and found):
        raise NotFoundError(
            f"The run has no finding {finding_id!r}. It may have been analysed again."
        )
    if not found[0].column or finding_id not in stored.scans:
        raise InvalidRequestError("This finding rests on fields that the run has already.")
    (scan, field), name = stored.scans[finding_id], name or found[0].column
    if any(row.name == name and row.scan != scan for row in cache.scans(run)):
        raise ConflictError(f"The run has another column {name}. Give a name, or remove that one.")
    if scan.kind != "values":
        return define_column(cache, run, author, name, scan)
    data = cache.data(run, latest=True)
    column = column_of(cache, data, next(row for row in cache.features(run) if row.field == field))
    places = np.flatnonzero(column.is_scanned)
    episodes = [ids.episode_id(run.key, n) for n in data.columns.keys["number"][places].tolist()]
    return set_values(cache, run, author, name, scan.text, Results(episodes, [*column.at(places)]))
