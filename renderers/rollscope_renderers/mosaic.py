"""Several streams in one picture, laid out as rlrender does."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image

from rollscope.renders import CameraLayout
from rollscope_renderers.engine import Frame
from rollscope_renderers.frames import FrameSource

# Past these, players give up on H.264.
_MAX_SIDE = 8192
_MAX_PIXELS = 4096 * 4096


def mosaic(cells: Sequence[FrameSource], layout: CameraLayout = "grid") -> Iterator[Frame]:
    """Cells have the largest stream's size and fill row by row. A stream that ends freezes."""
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
    """At the top left."""
    spare = ((0, size[1] - frame.shape[0]), (0, size[0] - frame.shape[1]), (0, 0))
    return np.pad(frame, spare) if spare[0][1] or spare[1][1] else frame


def _scaled(frame: Frame, scale: float) -> Frame:
    if scale == 1:
        return frame
    size = (max(1, int(frame.shape[1] * scale)), max(1, int(frame.shape[0] * scale)))
    return np.asarray(Image.fromarray(frame).resize(size, Image.Resampling.LANCZOS))
