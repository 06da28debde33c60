"""A GIF's pictures step by step. Its writer merged equal neighbours and added up their delays."""

import io
import math
from collections.abc import Sequence

from rollscope.errors import BadInputError
from rollscope.model import Image
from rollscope.reading import File

Box = tuple[int, int, int, int]
"""Left, top, width and height."""

_MAX_FRAMES = 1_000_000


def cut_gif(
    file: File, data: bytes, cells: Sequence[tuple[Box, int]], fps: float
) -> list[list[Image | None]]:
    """For each cell and its number of frames, one picture for each frame."""
    from PIL import Image as Pillow  # Slow to load, and seldom needed.
    from PIL import ImageSequence

    longest = max(count for _, count in cells)
    if not data.endswith(b"\x00;"):
        raise BadInputError("the video is cut off: the GIF has no end mark")
    streams: list[list[Image | None]] = [[] for _ in cells]
    try:
        with Pillow.open(io.BytesIO(data), formats=["GIF"]) as gif:
            size, delays = gif.size, []
            for frame in ImageSequence.Iterator(gif):
                if frame.size != size:
                    raise ValueError("it changes size")
                delays.append(frame.info.get("duration", 0))
            for number, repeats in enumerate(_repeats(delays, longest, fps)):
                gif.seek(number)
                whole = gif.convert("RGB")
                for stream, ((left, top, width, height), count) in zip(streams, cells, strict=True):
                    if len(stream) < count:
                        out = io.BytesIO()
                        cell = whole.crop((left, top, left + width, top + height))
                        cell.save(out, "PNG", compress_level=3)
                        stream += [file.image(out.getvalue())] * min(repeats, count - len(stream))
    except (OSError, EOFError, SyntaxError, ValueError, IndexError) as error:
        raise BadInputError(f"the video is cut off or damaged ({error})") from None
    return streams


def _repeats(delays: list[float], total: int, fps: float) -> list[int]:
    if len(delays) == total:
        return [1] * total
    if total <= _MAX_FRAMES:
        if len(delays) == 1:
            return [total]
        # One frame's delay is whole milliseconds, and each sum was rounded down to 10 of them.
        one = max(round(1000 / fps), 1)
        repeats = [max(1, math.ceil(delay / one)) for delay in delays]
        if sum(repeats) == total:
            return repeats
    raise BadInputError(
        f"its {len(delays):,} pictures and their delays do not make the {total:,} frames "
        "of the metadata, so they cannot be matched to steps"
    )
