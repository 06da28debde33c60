"""The descriptor map of a quality-diversity run."""

import numpy as np

from rollscope.errors import InvalidRequestError
from rollscope.model import Split
from rollscope.overview import DescriptorMap, DescriptorPoint
from rollscope_backend import ids
from rollscope_backend.analysis.descriptors import dimensions, elites, metric_of
from rollscope_backend.services.run_cache import RunCache
from rollscope_db.queries.runs import RunRow


def descriptor_map(cache: RunCache, run: RunRow, split: Split, x: int, y: int) -> DescriptorMap:
    """In a space of one dimension, `y` is ignored."""
    columns = cache.data(run).columns
    size = dimensions(columns)
    if x >= size or (y >= size > 1):
        raise InvalidRequestError(f"This run's descriptors have {size} dimensions, counted from 0.")
    reward, across = columns.numbers["reward"], columns.metric(metric_of(x))
    up = columns.metric(metric_of(y)) if size > 1 else reward
    is_whole = columns.labels["split"].equals(split) & (columns.numbers["partial"] == 0)
    rows = np.flatnonzero(is_whole & ~np.isnan(across + up + reward))
    points = [
        DescriptorPoint(
            ids.episode_id(run.key, int(columns.keys["number"][row])),
            float(across[row]),
            float(up[row]) if size > 1 else None,
            float(reward[row]),
        )
        for row in rows[elites(across[rows], up[rows], reward[rows])]
    ]
    return DescriptorMap(len(rows), points)
