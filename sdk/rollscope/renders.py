"""The query for rendering episodes as video, frames or arrays."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

RenderFormat = Literal["mp4", "gif", "frames", "npz", "jsonl", "ipynb"]
CameraLayout = Literal["single", "grid", "horizontal", "vertical", "separate"]

MAX_RENDERED = 64


@dataclass(frozen=True)
class RenderQuery:
    """Which episodes to render, and how."""

    ids: tuple[str, ...]
    """The ids of 1 to 64 episodes."""
    _: KW_ONLY
    format: RenderFormat = "mp4"
    fps: float | None = None
    """The playback rate. Defaults to that of the first camera."""
    cameras: tuple[str, ...] = ()
    """Defaults to all cameras."""
    camera_layout: CameraLayout = "single"
    """As in rlrender, `single` and `grid` both make one mosaic. `separate` makes a file each."""
