"""Video through torchcodec. Importing this takes seconds and 300 MB, so use `load_engine`."""

import errno
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import numpy as np
import torch
import torchcodec
from torchcodec.decoders import VideoDecoder
from torchcodec.encoders import Encoder

from rollscope.errors import BadInputError
from rollscope_renderers.engine import CRF, PRESET, X264_PARAMS, Frame, exact_rate, padded
from rollscope_renderers.pyav_engine import PyAVEngine
from rollscope_renderers.video import opened

VERSION: str = torchcodec.__version__

# torch only reorders bytes here, and its idle threads would compete with x264 for the CPU.
torch.set_num_threads(1)


class TorchcodecEngine:
    def decode(self, path: Path, first: int, count: int) -> Iterator[Frame]:
        decoder = _decoder(path)
        if decoder is None:
            yield from PyAVEngine().decode(path, first, count)
            return
        for number in range(first, first + count):
            try:
                yield decoder[number].numpy()
            except IndexError:
                raise BadInputError(f"the video ends before frame {number:,}") from None
            except RuntimeError as error:
                raise BadInputError(f"the video is damaged at frame {number:,} ({error})") from None

    def encode(self, frames: Iterable[Frame], fps: float, out: Path) -> None:
        even = map(padded, frames)
        first = next(even)
        encoder = Encoder()
        stream = encoder.add_video(
            height=first.shape[0],
            width=first.shape[1],
            frame_rate=float(exact_rate(fps)),
            codec="libx264",
            pixel_format="yuv420p",
            crf=CRF,
            preset=PRESET,
            extra_options={"x264-params": X264_PARAMS, "movflags": "+faststart"},
        )
        with _full_disk_as_os_error(out), encoder.open_file(out.absolute()):
            for frame in chain([first], even):
                planes = np.ascontiguousarray(frame.transpose(2, 0, 1))
                stream.add_frames(torch.from_numpy(planes[None]))


@contextmanager
def _full_disk_as_os_error(out: Path) -> Iterator[None]:
    """torchcodec gives only the text of FFmpeg's error."""
    try:
        yield
    except RuntimeError as error:
        for code in errno.ENOSPC, errno.EDQUOT:
            if os.strerror(code) in str(error):
                raise OSError(code, os.strerror(code), str(out)) from error
        raise


def _decoder(path: Path) -> VideoDecoder | None:
    """Return None if torchcodec's frames would differ from those that `probe` measured."""
    # torchcodec cannot be told which containers to refuse, so PyAV checks the file first.
    with opened(path) as container:
        if container.format.name == "avi":  # AVI has no timestamps for reordered frames.
            return None
        index = container.streams.video[0].index
    try:
        decoder = VideoDecoder(path.absolute(), stream_index=index, dimension_order="NHWC")
    except (RuntimeError, ValueError):  # The system's FFmpeg may lack the codec.
        return None
    return None if getattr(decoder.metadata, "rotation", None) else decoder
