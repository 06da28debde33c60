"""A trainer's scalar metrics as arrays, in the order in which it wrote them."""

import json
import struct
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import zstandard
from numpy.typing import NDArray

_SIZES = struct.Struct("<qq")


@dataclass(frozen=True)
class Points:
    names: tuple[str, ...]
    series: NDArray[np.int32]
    """For each point, an index into `names`."""
    steps: NDArray[np.int64]
    values: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, part: slice) -> "Points":
        return Points(self.names, self.series[part], self.steps[part], self.values[part])

    def shared_with(self, other: "Points") -> int:
        """Return the length of the common prefix. NaN equals NaN."""
        size = min(len(self), len(other))
        mine, theirs = self[:size], other[:size]
        index = {name: number for number, name in enumerate(self.names)}
        renumbered = np.array([index.get(name, -1) for name in other.names], np.int32)
        same = (mine.series == renumbered[theirs.series]) & (mine.steps == theirs.steps)
        same &= (mine.values == theirs.values) | (np.isnan(mine.values) & np.isnan(theirs.values))
        return size if same.all() else int(same.argmin())


def concatenate(parts: Iterable[Points]) -> Points:
    index: dict[str, int] = {}
    # The parts of one log mostly have the same names.
    renumbered: dict[tuple[str, ...], NDArray[np.int32]] = {}
    series, steps, values = [np.empty(0, np.int32)], [np.empty(0, np.int64)], [np.empty(0)]
    for part in parts:
        if (numbers := renumbered.get(part.names)) is None:
            found = [index.setdefault(name, len(index)) for name in part.names]
            numbers = renumbered[part.names] = np.array(found, np.int32)
        series.append(numbers[part.series])
        steps.append(part.steps)
        values.append(part.values)
    return Points(
        tuple(index), np.concatenate(series), np.concatenate(steps), np.concatenate(values)
    )


def pack(points: Points) -> bytes:
    used, series = np.unique(points.series, return_inverse=True)
    names = json.dumps([points.names[number] for number in used.tolist()]).encode()
    columns = points.steps.astype("<i8"), points.values.astype("<f8"), series.astype("<i4")
    parts = [_SIZES.pack(len(points), len(names)), *(one.tobytes() for one in columns), names]
    return zstandard.compress(b"".join(parts))


def unpack(packed: bytes, known_names: dict[bytes, tuple[str, ...]]) -> Points:
    """`known_names` is filled in, so that thousands of rows share one copy of their names."""
    data = zstandard.decompress(packed)
    count, name_bytes = _SIZES.unpack_from(data)
    if (text := data[-name_bytes:]) not in known_names:
        known_names[text] = tuple(json.loads(text))
    return Points(
        known_names[text],
        series=np.frombuffer(data, "<i4", count, _SIZES.size + 16 * count),
        steps=np.frombuffer(data, "<i8", count, _SIZES.size),
        values=np.frombuffer(data, "<f8", count, _SIZES.size + 8 * count),
    )
