"""Video through PyAV, whose wheel includes its own FFmpeg."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path

import av
import numpy as np

from rollscope.errors import BadInputError
from rollscope_renderers.engine import CRF, PRESET, X264_PARAMS, Frame, exact_rate, padded
from rollscope_renderers.video import opened


class PyAVEngine:
    def decode(self, path: Path, first: int, count: int) -> Iterator[Frame]:
        done = 0
        for frame in islice(_frames_from(path, first), count):
            yield frame
            done += 1
        if done < count:
            raise BadInputError(f"the video ends before frame {first + done:,}")

    def encode(self, frames: Iterable[Frame], fps: float, out: Path) -> None:
        even = map(padded, frames)
        first = next(even)
        options = {"crf": str(CRF), "preset": PRESET, "x264-params": X264_PARAMS}
        with av.open(
            str(out.absolute()), "w", "mp4", container_options={"movflags": "+faststart"}
        ) as container:
            stream = container.add_stream("libx264", exact_rate(fps), options)
            codec = stream.codec_context
            codec.height, codec.width, _ = first.shape
            codec.pix_fmt = "yuv420p"
            codec.thread_type = "FRAME"
            for number, pixels in enumerate(chain([first], even)):
                frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
                frame.pts = number
                container.mux(stream.encode(frame))
            container.mux(stream.encode())


def _frames_from(path: Path, first: int) -> Iterator[Frame]:
    status = path.stat()
    times = _timestamps(path, status.st_mtime_ns, status.st_size) if first else []
    if first < len(times):
        with opened(path) as container:
            stream = container.streams.video[0]
            container.seek(times[first], stream=stream)  # Lands on a keyframe, usually earlier.
            frames = container.decode(stream)
            found = next((f for f in frames if f.pts is None or f.pts >= times[first]), None)
            if found is not None and found.pts == times[first]:
                yield from map(_pixels, chain([found], frames))
                return
    with opened(path) as container:
        yield from map(_pixels, islice(container.decode(video=0), first, None))


@lru_cache(4)
def _timestamps(path: Path, *_version: int) -> list[int]:
    """List each frame's timestamp, since the frame rate may vary. Empty if seeking is inexact."""
    with opened(path) as container:
        if container.format.name in ("gif", "avi"):
            return []
        times = [one.pts for one in container.demux(video=0) if one.size and not one.is_discard]
    distinct = {time for time in times if time is not None}
    return sorted(distinct) if len(distinct) == len(times) else []


def _pixels(frame: av.VideoFrame) -> Frame:
    return np.asarray(frame.to_ndarray(format="rgb24"), np.uint8)
