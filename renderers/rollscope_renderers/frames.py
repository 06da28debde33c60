"""Decodes a frame stream, whether it is stored as a video clip or as single images."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image

from rollscope.model import Action, FrameStream
from rollscope_renderers.engine import Engine, Frame
from rollscope_renderers.images import decoded
from rollscope_renderers.markers import draw_actions
from rollscope_renderers.text import not_recorded

SCREENS_PER_SECOND = 2.0
_UNKNOWN_SIZE = (640, 360)


def fps_of(stream: FrameStream) -> float:
    return stream.fps or (stream.clip and stream.clip.video.fps) or SCREENS_PER_SECOND


@dataclass(frozen=True)
class FrameSource:
    stream: FrameStream
    engine: Engine
    file_of: Callable[[str], Path]
    """Returns the path of a blob."""
    actions: Mapping[int, Sequence[Action]] = field(default_factory=dict)
    """The actions to draw, by frame number."""

    @property
    def size(self) -> tuple[int, int]:
        """The smallest width and height that every frame fits in."""
        if clip := self.stream.clip:
            return clip.crop[2:] if clip.crop else (clip.video.width, clip.video.height)
        known = [image for image in self.stream.images if image]
        if not known:
            return _UNKNOWN_SIZE
        return max(image.width for image in known), max(image.height for image in known)

    def frames(self, first: int = 0, count: int | None = None) -> Iterator[Frame]:
        """Yield frames with their actions drawn on them. Frames may differ in size."""
        count = self.stream.length - first if count is None else count
        for number, frame in enumerate(self._plain(first, count), first):
            if actions := self.actions.get(number):
                screen = Image.fromarray(frame)
                draw_actions(screen, actions)
                yield np.asarray(screen)
            else:
                yield frame

    def _plain(self, first: int, count: int) -> Iterator[Frame]:
        size = self.size
        if clip := self.stream.clip:
            left, top = clip.crop[:2] if clip.crop else (0, 0)
            for frame in self.engine.decode(
                self.file_of(clip.video.blob), clip.first + first, count
            ):
                yield frame[top : top + size[1], left : left + size[0]]
            return
        for image in self.stream.images[first : first + count]:
            yield np.asarray(
                decoded(self.file_of(image.blob).read_bytes()) if image else not_recorded(size)
            )
