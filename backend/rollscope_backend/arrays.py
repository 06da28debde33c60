"""An episode's arrays: to and from numpy, and stored apart so that opening it stays quick."""

import math
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from rollscope import wire
from rollscope.model import Episode, Series, SeriesKind, TokenChannel, TokenTrace

_INTEGER_TYPES = {"ids": "<i4", "loss_mask": "u1"}


def series_of(
    name: str,
    kind: SeriesKind,
    values: NDArray[Any],
    first_turn: int = 0,
    labels: Sequence[str] = (),
) -> Series:
    """The first axis is time. Any further axes are flattened into columns."""
    table = values.reshape(len(values), math.prod(values.shape[1:]))
    is_small = np.can_cast(table.dtype, np.float32)
    data = table.astype("<f4" if is_small else "<f8").tobytes()
    rows, width = table.shape
    return Series(
        name, kind, rows, width, "<f4" if is_small else "<f8", first_turn, list(labels), data
    )


def values_of(series: Series) -> NDArray[np.floating[Any]]:
    return np.frombuffer(series.data, series.dtype).reshape(series.rows, series.width)


def packed_trace(
    channels: dict[TokenChannel, NDArray[Any]], turn: int | None, notes: list[str]
) -> TokenTrace:
    """The channels must be of one length. Readers call `token_traces.trace_of`, which checks."""
    length = max(map(len, channels.values()), default=0)
    data = [_packed(name, values) for name, values in channels.items()]
    return TokenTrace(length, list(channels), turn, notes, data)


def channels_of(trace: TokenTrace) -> dict[TokenChannel, NDArray[Any]]:
    """Raises ValueError where a channel does not have one value for each token."""
    return {
        name: _unpacked(name, data, trace.length).reshape(trace.length)
        for name, data in zip(trace.channels, trace.data, strict=True)
    }


def take_arrays(episode: Episode) -> bytes:
    """Moves the data out of the episode. Raises ValueError where it does not fit its shape."""
    if not episode.series and not episode.traces:
        return b""
    data = [values_of(series).tobytes() for series in episode.series]
    for trace in episode.traces:
        channels_of(trace)
        data += trace.data
    episode.series = [msgspec.structs.replace(series, data=b"") for series in episode.series]
    episode.traces = [msgspec.structs.replace(trace, data=[]) for trace in episode.traces]
    return msgspec.msgpack.encode(data)


def with_arrays(episode: Episode, arrays: bytes) -> Episode:
    if arrays:
        data = iter(msgspec.msgpack.decode(arrays, type=list[bytes]))
        for series in episode.series:
            series.data = next(data)
        for trace in episode.traces:
            trace.data = [next(data) for _ in trace.channels]
    return episode


def _packed(name: TokenChannel, values: NDArray[Any]) -> bytes:
    if name == "texts":
        return wire.encode(values.tolist())
    if name in _INTEGER_TYPES:
        return values.astype(_INTEGER_TYPES[name]).tobytes()
    # Trainers compute in float32, so half the bytes usually hold the very same numbers.
    with np.errstate(over="ignore"):
        narrow = values.astype("<f4")
    return (narrow if (narrow == values).all() else values.astype("<f8")).tobytes()


def _unpacked(name: TokenChannel, data: bytes, length: int) -> NDArray[Any]:
    if name == "texts":
        return np.array(wire.decode(data, list[str]), object)
    return np.frombuffer(
        data, _INTEGER_TYPES.get(name, "<f4" if len(data) == 4 * length else "<f8")
    )
