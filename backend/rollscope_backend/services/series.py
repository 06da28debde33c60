"""An episode's numeric series: observations, actions and rewards at each turn."""

from rollscope.episodes import SeriesValues
from rollscope.errors import NotFoundError
from rollscope_backend.arrays import values_of
from rollscope_backend.services.episodes import load_episode
from rollscope_backend.services.run_cache import RunCache


def series_values(
    cache: RunCache, episode_id: str, name: str, offset: int, limit: int
) -> SeriesValues:
    """`offset` and `limit` count columns."""
    every = load_episode(cache, episode_id).whole_episode.series
    series = next((one for one in every if one.name == name), None)
    if series is None:
        names = ", ".join(one.name for one in every) or "none"
        raise NotFoundError(f"Episode {episode_id} has no series {name!r}. It has {names}.")
    wanted = slice(offset, offset + limit)
    labels = series.labels[wanted] or [str(column) for column in range(series.width)[wanted]]
    return SeriesValues(series.first_turn, labels, values_of(series)[:, wanted].T.tolist())
