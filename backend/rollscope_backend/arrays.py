"""An episode's arrays: to and from numpy, and stored apart so that opening it stays quick."""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from rollscope.model import Episode, Series, SeriesKind


def series_of(
    name: str,
    kind: SeriesKind,
    values: NDArray[Any],
    first_turn: int = 0,
    labels: Sequence[str] = (),
) -> Series:
    """The first axis is time. Any further axes are flattened into columns."""
    table = values.reshape(len(values), int(np.prod(values.shape[1:])))
    is_small = np.can_cast(table.dtype, np.float32)
    data = table.astype("<f4" if is_small else "<f8").tobytes()
    rows, width = table.shape
    return Series(
        name, kind, rows, width, "<f4" if is_small else "<f8", first_turn, list(labels), data
    )


def values_of(series: Series) -> NDArray[np.floating[Any]]:
    return np.frombuffer(series.data, series.dtype).reshape(series.rows, series.width)


def take_arrays(episode: Episode) -> bytes:
    """Moves the data out of the episode. Raises ValueError where it does not fit its shape."""
    if not episode.series:
        return b""
    data = [values_of(series).tobytes() for series in episode.series]
    episode.series = [msgspec.structs.replace(series, data=b"") for series in episode.series]
    return msgspec.msgpack.encode(data)


def with_arrays(episode: Episode, arrays: bytes) -> Episode:
    if arrays:
        data = msgspec.msgpack.decode(arrays, type=list[bytes])
        for series, content in zip(episode.series, data, strict=True):
            series.data = content
    return episode
