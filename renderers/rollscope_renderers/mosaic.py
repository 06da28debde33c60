"""Tiles several frame streams into one, in the layout that rlrender uses."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image

from rollscope.renders import CameraLayout
from rollscope_renderers.engine import Frame
from rollscope_renderers.frames import FrameSource

# Video players fail on H.264 frames that are larger than this.
_MAX_SIDE = 8192
_MAX_PIXELS = 4096 * 4096


def mosaic(cells: Sequence[FrameSource], layout: CameraLayout = "grid") -> Iterator[Frame]:
    """Tile row by row, in cells of the largest stream's size. A stream holds its last frame."""
    count = len(cells)
    columns = {"horizontal": count, "vertical": 1}.get(layout, math.ceil(math.sqrt(count)))
    rows = math.ceil(count / columns)
    width, height = (max(sides) for sides in zip(*(cell.size for cell in cells), strict=True))
    whole = (columns * width, rows * height)
    scale = min(1, _MAX_SIDE / max(whole), math.sqrt(_MAX_PIXELS / math.prod(whole)))
    width, height = max(1, int(width * scale)), max(1, int(height * scale))
    sources = [cell.frames() for cell in cells]
    canvas = np.zeros((rows * height, columns * width, 3), np.uint8)
    for _ in range(max(cell.stream.length for cell in cells)):
        canvas = canvas.copy()
        for place, source in enumerate(sources):
            if (frame := next(source, None)) is not None:
                top, left = place // columns * height, place % columns * width
                cell = canvas[top : top + height, left : left + width]
                cell[:] = on_black(_scaled(frame, scale), (width, height))
        yield canvas


def on_black(frame: Frame, size: tuple[int, int]) -> Frame:
    """Pad a frame with black on the right and at the bottom, up to `size`."""
    spare = ((0, size[1] - frame.shape[0]), (0, size[0] - frame.shape[1]), (0, 0))
    return np.pad(frame, spare) if spare[0][1] or spare[1][1] else frame


def _scaled(frame: Frame, scale: float) -> Frame:
    if scale == 1:
        return frame
    size = (max(1, int(frame.shape[1] * scale)), max(1, int(frame.shape[0] * scale)))
    return np.asarray(Image.fromarray(frame).resize(size, Image.Resampling.LANCZOS))
