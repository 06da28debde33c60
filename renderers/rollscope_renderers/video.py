"""Opens video files safely, and checks that they are complete."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

from rollscope.errors import BadInputError

MAX_PIXELS = 8192 * 8192

# Playlists and concat scripts make FFmpeg open other files and URLs, so they are not allowed.
_SAFE = {"format_whitelist": "mov,matroska,avi,gif", "protocol_whitelist": "none"}
# Before version 19, PyAV refuses a title that is not UTF-8 unless told otherwise. Version 19
# accepts it, and has no such argument.
_ANY_METADATA: dict[str, Any] = (
    {"metadata_errors": "replace"} if int(av.__version__.partition(".")[0]) < 19 else {}
)


@dataclass(frozen=True)
class VideoFacts:
    media_type: str
    width: int
    height: int
    frames: int
    fps: float


def media_type_of(head: bytes) -> str | None:
    """Detect a video's media type from its first 12 bytes."""
    if head[4:8] in (b"ftyp", b"moov", b"mdat", b"wide", b"free"):
        return "video/mp4"
    if head.startswith(b"\x1a\x45\xdf\xa3"):
        return "video/webm"
    if head.startswith(b"RIFF") and head[8:12] == b"AVI ":
        return "video/x-msvideo"
    if head.startswith((b"GIF87a", b"GIF89a")):
        return "image/gif"
    return None


@contextmanager
def opened(path: Path) -> Iterator[InputContainer]:
    """Open a file that has a video stream. FFmpeg's errors are raised as BadInputError."""
    with path.open("rb") as file:
        if media_type_of(file.read(12)) is None:
            raise BadInputError("not an MP4, WebM, AVI or GIF video")
        file.seek(0)
        try:
            container = av.open(file, "r", container_options=_SAFE, **_ANY_METADATA)
        except (av.FFmpegError, OSError):
            raise BadInputError(
                "the video is cut off or damaged: its index is missing or cannot be read"
            ) from None
        with container:
            if not container.streams.video or container.streams.video[0].codec_context is None:
                raise BadInputError("the file holds no video in a known codec, or is cut off")
            try:
                yield container
            except av.FFmpegError as error:
                raise BadInputError(f"the video is cut off or damaged ({error.strerror})") from None


def probe(path: Path) -> VideoFacts:
    """Measure a video by decoding every frame, since an intact index can hide damaged data."""
    with path.open("rb") as file:
        media_type = media_type_of(file.read(12)) or ""
        if media_type == "image/gif":
            file.seek(-2, os.SEEK_END)
            if file.read() != b"\x00;":
                raise BadInputError("the video is cut off: the GIF has no end mark")
    with opened(path) as container:
        stream = container.streams.video[0]
        size = (stream.codec_context.width, stream.codec_context.height)
        if size[0] * size[1] > MAX_PIXELS:
            raise BadInputError(f"the video's {size[0]}x{size[1]} frames are too large to decode")
        frames = _count_frames(container, size)
        fps = stream.average_rate or stream.guessed_rate
        if not fps:
            raise BadInputError("the video states no frame rate")
        return VideoFacts(media_type, *size, frames, float(fps))


def _count_frames(container: InputContainer, size: tuple[int, int]) -> int:
    stream = container.streams.video[0]
    stream.codec_context.options = {"err_detect": "explode", "max_pixels": str(2 * MAX_PIXELS)}
    frames = packets = 0
    end = 0.0
    for packet in container.demux():
        if packet.pts is not None and packet.time_base:
            end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
        if packet.stream is not stream:
            continue
        packets += packet.size > 0
        if packet.is_corrupt:
            raise BadInputError(f"the video is cut off after {frames:,} frames")
        for frame in stream.decode(packet):
            if frame.is_corrupt:
                raise BadInputError(f"the video is damaged at frame {frames:,}")
            if (frame.width, frame.height) != size:
                raise BadInputError(f"the video changes size at frame {frames:,}")
            frames += 1
    if packets < stream.frames:
        raise BadInputError(f"the video is cut off after {packets:,} of {stream.frames:,} frames")
    if not frames:
        raise BadInputError("the video has no frames, or is cut off before the first")
    # Matroska states a duration in place of a frame count.
    stated = (container.duration or 0) / av.time_base
    if "matroska" in container.format.name and stated - end > 1.5 * end / frames:
        raise BadInputError(f"the video is cut off after {end:.2f} of {stated:.2f} seconds")
    return frames
