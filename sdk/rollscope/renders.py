"""Asking for episodes as video, frames or arrays."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

RenderFormat = Literal["mp4", "gif", "frames", "npz", "jsonl", "ipynb"]
CameraLayout = Literal["single", "grid", "horizontal", "vertical", "separate"]

MAX_RENDERED = 64


@dataclass(frozen=True)
class RenderQuery:
    ids: tuple[str, ...]
    _: KW_ONLY
    format: RenderFormat = "mp4"
    fps: float | None = None
    """None: the rate of the first camera."""
    cameras: tuple[str, ...] = ()
    """Empty: all of them."""
    camera_layout: CameraLayout = "single"
    """As in rlrender, `single` and `grid` both make one mosaic."""
