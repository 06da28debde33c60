"""The interface for decoding and encoding video, and the choice of PyAV or torchcodec."""

import tempfile
from collections.abc import Iterable, Iterator
from fractions import Fraction
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from rollscope.errors import UnavailableError

Frame = NDArray[np.uint8]
"""An RGB image, with the shape (height, width, 3)."""
EngineChoice = Literal["auto", "torchcodec", "pyav"]

CRF = 20
PRESET = "veryfast"
X264_PARAMS = ":".join(
    [
        # A replay can seek to any frame, so keyframes are frequent and there are no B-frames.
        "keyint=8:bframes=0",
        # x264's output depends on its thread count, which would otherwise follow the machine.
        "threads=2",
        # The colour space that swscale outputs. Without this tag, browsers guess it from the frame
        # size and shift the colours.
        "colormatrix=smpte170m:colorprim=bt709:transfer=iec61966-2-1",
    ]
)


class Engine(Protocol):
    def decode(self, path: Path, first: int, count: int) -> Iterator[Frame]:
        """Yield `count` frames from `first`, in display order, or raise BadInputError."""

    def encode(self, frames: Iterable[Frame], fps: float, out: Path) -> None:
        """Write frames of one size as H.264 yuv420p mp4, holding only a few at a time."""


def load_engine(choice: EngineChoice) -> tuple[Engine, str]:
    """Return the engine and a line that says why it was chosen. Importing torch takes seconds."""
    from rollscope_renderers.pyav_engine import PyAVEngine

    if reason := reason_for_pyav(choice):
        return PyAVEngine(), reason
    try:
        from rollscope_renderers.torchcodec_engine import VERSION, TorchcodecEngine

        engine = TorchcodecEngine()
        with tempfile.TemporaryDirectory() as folder:  # The system's FFmpeg may lack x264.
            engine.encode([np.zeros((16, 16, 3), np.uint8)], 1, Path(folder, "trial.mp4"))
    except Exception as error:  # Loading a shared library can raise any type of exception.
        fault = f"torchcodec does not load ({_cause(error)})"
        if choice == "torchcodec":
            raise UnavailableError(
                f"ROLLSCOPE_VIDEO_ENGINE is torchcodec, but {fault}. Unset it to use PyAV."
            ) from None
        return PyAVEngine(), f"PyAV, because {fault}"
    why = "it loads" if choice == "auto" else "ROLLSCOPE_VIDEO_ENGINE says so"
    return engine, f"torchcodec {VERSION}, because {why}"


def reason_for_pyav(choice: EngineChoice) -> str | None:
    """Say why PyAV is used, or return None if only importing torch can decide."""
    if choice == "pyav":
        return "PyAV, because ROLLSCOPE_VIDEO_ENGINE says so"
    if choice == "auto" and not find_spec("torchcodec"):
        return "PyAV, because torchcodec is not installed (the [video] extra brings it)"
    return None


def exact_rate(fps: float) -> Fraction:
    """Convert a frame rate to a fraction, such as 30000/1001 for 29.97002997."""
    return Fraction(fps).limit_denominator(100_000)


def padded(frame: Frame) -> Frame:
    """Pad to the even sides that yuv420p needs. It repeats the edge, since black would tint it."""
    height, width, _ = frame.shape
    if height % 2 or width % 2:
        return np.pad(frame, ((0, height % 2), (0, width % 2), (0, 0)), mode="edge")
    return frame


def _cause(error: Exception) -> str:
    """Find the dynamic loader's error in torchcodec's message, which always blames FFmpeg."""
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    loader = [
        line.removeprefix("OSError: ")
        for line in lines
        if line.startswith("OSError: ") and "Could not load this library" not in line
    ]
    # torchcodec tries several FFmpeg versions. Prefer the error of a version that is installed.
    specific = [line for line in loader if not line.startswith(("libav", "libsw"))]
    if loader and not specific:
        return f"it needs FFmpeg's shared libraries: {loader[0]}"
    return (specific or lines or [type(error).__name__])[0]
