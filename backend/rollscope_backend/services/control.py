"""What control and quality-diversity runs add: an episode's series, and the descriptor map."""

import numpy as np

from rollscope.episodes import SeriesValues
from rollscope.errors import InvalidRequestError, NotFoundError
from rollscope.model import Split
from rollscope.overview import DescriptorMap, DescriptorPoint
from rollscope_backend import ids
from rollscope_backend.analysis.descriptors import dimensions, elites, metric_of
from rollscope_backend.arrays import values_of
from rollscope_backend.services.episodes import open_episode
from rollscope_backend.services.run_cache import RunCache
from rollscope_db.queries.runs import RunRow


def series_values(
    cache: RunCache, episode_id: str, name: str, offset: int, limit: int
) -> SeriesValues:
    """`offset` and `limit` count columns."""
    every = open_episode(cache, episode_id).whole_episode.series
    series = next((one for one in every if one.name == name), None)
    if series is None:
        names = ", ".join(one.name for one in every) or "none"
        raise NotFoundError(f"Episode {episode_id} has no series {name!r}. It has {names}.")
    wanted = slice(offset, offset + limit)
    labels = series.labels[wanted] or [str(column) for column in range(series.width)[wanted]]
    return SeriesValues(series.first_turn, labels, values_of(series)[:, wanted].T.tolist())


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
