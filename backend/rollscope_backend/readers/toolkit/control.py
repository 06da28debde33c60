"""What the readers of control episodes share: endings, and arrays that are really pictures."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rollscope.model import Image, Outcome
from rollscope.reading import File

Array = NDArray[Any]

DEFAULT_FPS = 30.0
MAX_COLUMNS = 4096
"""A wider array is described in the episode's source, but makes no series."""

_CHANNELS = (1, 3, 4)
_SMALLEST_SIDE = 8


def outcome_of(terminated: bool, truncated: bool) -> Outcome:
    """An episode that ends by itself on the last allowed step has both flags."""
    return "completed" if terminated else "truncated" if truncated else "unfinished"


def is_plottable(values: Array) -> bool:
    return values.dtype.kind in "biuf" and values.size > 0 and values[0].size <= MAX_COLUMNS


def describe(values: Array) -> str:
    return f"{values.dtype.name} {list(values.shape)}"


def as_pictures(name: str, values: Array) -> Array | None:
    """The array as (time, height, width, channels) in bytes, or None if it is not pictures."""
    if values.ndim == 3 and values.dtype == np.uint8:
        values = values[..., None]
    if values.ndim != 4 or not values.size:
        return None
    if values.shape[3] not in _CHANNELS:
        values = values.transpose(0, 2, 3, 1)
    if values.shape[3] not in _CHANNELS or min(values.shape[1:3]) < _SMALLEST_SIDE:
        return None
    if values.dtype == np.uint8:
        return values
    if values.dtype.kind == "f" and "pixels" in name and 0 <= values.min() <= values.max() <= 1:
        return np.asarray(np.rint(values * 255), np.uint8)
    return None


def keep_pictures(file: File, pictures: Array) -> list[Image | None]:
    from PIL import Image as Pillow  # Slow to load, and seldom needed.

    kept: list[Image | None] = []
    for pixels in pictures[..., 0] if pictures.shape[3] == 1 else pictures:
        out = io.BytesIO()
        Pillow.fromarray(np.ascontiguousarray(pixels)).save(out, "PNG", compress_level=3)
        kept.append(file.image(out.getvalue()))
    return kept
