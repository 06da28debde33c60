"""The size of each row of Arrow data, measured without expanding repeated values."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Counts = NDArray[np.int64]

# What a value takes in Python, in bytes, beside its text.
_VALUE, _LIST, _OBJECT = 40, 88, 128


class RowSizes(NamedTuple):
    text: Counts
    """The bytes of strings and binary values."""
    unpacked: Counts
    memory: Counts
    """As Python objects."""


def row_sizes(batch: Any) -> RowSizes:
    text, fixed, objects = (
        np.broadcast_to(sizes, len(batch)) for sizes in _summed(batch.columns, 0)
    )
    return RowSizes(text, text + fixed, text + objects)


def _sizes(array: Any) -> list[Any]:
    """Each element's text, fixed-width and object bytes: one number if all elements are alike."""
    kind = array.type
    if isinstance(array, pa.ExtensionArray):
        return _sizes(array.storage)
    if pa.types.is_struct(kind):
        return _summed([array.field(index) for index in range(kind.num_fields)], _OBJECT)
    if pa.types.is_dictionary(kind) and len(array.dictionary):
        indices = _counts(array.indices)
        is_valid = _counts(array.is_valid()) if array.null_count else 1
        return [
            sizes if isinstance(sizes, int) else sizes[indices] * is_valid
            for sizes in _sizes(array.dictionary)
        ]
    if pa.types.is_nested(kind):
        starts, ends = _spans(array)
        text, fixed, objects = (_within(sizes, starts, ends) for sizes in _sizes(array.values))
        return [text, fixed, objects + _LIST]
    if kind in (pa.string_view(), pa.binary_view()):
        return _sizes(array.cast(pa.large_binary()))
    if kind in (pa.string(), pa.binary(), pa.large_string(), pa.large_binary()):
        return [_counts(pc.binary_length(array)), 4, _VALUE]
    if pa.types.is_fixed_size_binary(kind):
        return [kind.byte_width, 0, _VALUE]
    return [0, 1 if pa.types.is_null(kind) else max(kind.bit_width // 8, 1), _VALUE]


def _counts(array: Any) -> Counts:
    """With 0 for null. `to_numpy` would load pandas, which takes half a second."""
    wide = array.cast(pa.int64())
    counts = np.frombuffer(wide.buffers()[1] or b"", np.int64, len(wide), 8 * wide.offset)
    return counts * _counts(array.is_valid()) if array.null_count else counts


def _summed(arrays: list[Any], overhead: int) -> list[Any]:
    return [sum(parts) for parts in zip([0, 0, overhead], *map(_sizes, arrays), strict=True)]


def _spans(lists: Any) -> tuple[Counts, Counts]:
    """Where each list starts and ends among the values."""
    if pa.types.is_fixed_size_list(lists.type):
        offsets = (lists.offset + np.arange(len(lists) + 1)) * lists.type.list_size
    else:
        offsets = _counts(lists.offsets)
    if isinstance(lists, pa.ListViewArray | pa.LargeListViewArray):
        return offsets, offsets + _counts(lists.sizes)
    return offsets[:-1], offsets[1:]


def _within(sizes: Any, starts: Counts, ends: Counts) -> Any:
    if isinstance(sizes, int):
        return sizes * (ends - starts)
    totals = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=totals[1:])
    return totals[ends] - totals[starts]
