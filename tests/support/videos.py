"""Frames that spell their own number, and videos of them, made without the code under test."""

import io
from fractions import Fraction

import av
import numpy as np

BITS = 8


def numbered_frame(number, width=64, height=32):
    """Eight stripes, white for the bits that are set."""
    stripes = (number >> (np.arange(width) * BITS // width) & 1) * 255
    return np.broadcast_to(stripes[None, :, None], (height, width, 3)).astype(np.uint8)


def number_in(frame):
    height, width = np.shape(frame)[:2]
    middles = np.asarray(frame)[height // 2, (2 * np.arange(BITS) + 1) * width // (2 * BITS), 1]
    return sum(1 << bit for bit, value in enumerate(middles) if value > 127)


def film(path, frames, fps=30, codec="libx264", times=None, **container_options):
    """With the codec's defaults: for H.264, rare keyframes and reordered frames."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", container_options=container_options) as container:
        stream = container.add_stream(codec, fps)
        stream.codec_context.height, stream.codec_context.width, _ = frames[0].shape
        stream.codec_context.pix_fmt = "rgb8" if codec == "gif" else "yuv420p"
        for number, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame.pts, frame.time_base = times[number] if times else number, Fraction(1, fps)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def watch(content):
    """The frames of a video, and the time of each."""
    with av.open(io.BytesIO(content)) as container:
        frames = list(container.decode(video=0))
        return [one.to_ndarray(format="rgb24") for one in frames], [one.time for one in frames]
