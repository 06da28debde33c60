"""Each trajectory's pictures: cut from a mosaic, or from a video or folder of their own."""

import math
import posixpath
from collections.abc import Sequence

from rollscope.errors import BadInputError, LimitError
from rollscope.model import Clip, FrameStream, Image
from rollscope.reading import File, Problem
from rollscope_backend.readers.formats.rlrender.gifs import Box, cut_gif
from rollscope_backend.readers.formats.rlrender.layout import Layout
from rollscope_backend.readers.formats.rlrender.metadata import Metadata, Trajectory

_Stream = tuple[int, str, int]
"""Trajectory, camera and number of frames."""


class Cameras:
    """What cannot be read costs only its pictures, and is added to `problems` once."""

    def __init__(
        self, file: File, metadata: Metadata, layout: Layout, problems: list[Problem]
    ) -> None:
        self._file = file
        self._metadata = metadata
        self._layout = layout
        self._problems = problems
        self._cut: dict[str, dict[tuple[int, str], FrameStream]] = {}
        self._in_video: dict[str | None, list[_Stream]] = {}
        for one in metadata.trajectories:
            for camera in one.cameras if one.num_frames else ():
                streams = self._in_video.setdefault(layout.video_name(one.index, camera), [])
                streams.append((one.index, camera, one.num_frames))

    def of(self, trajectory: Trajectory) -> list[FrameStream]:
        streams = (
            self._from_video(trajectory, camera) or self._from_folder(trajectory, camera)
            for camera in (trajectory.cameras if trajectory.num_frames else ())
        )
        return [stream for stream in streams if stream]

    def _from_video(self, trajectory: Trajectory, camera: str) -> FrameStream | None:
        name = self._layout.video_name(trajectory.index, camera)
        if name is None:
            return None
        if name not in self._cut:
            self._cut[name] = {}
            if video := self._file.sibling(name):
                try:
                    self._cut[name] = self._cut_video(video, sorted(self._in_video[name]))
                except (BadInputError, LimitError) as error:
                    self._problems.append(Problem(str(error), file=video.name))
            elif self._layout.format != "ipynb":  # A notebook's previews are optional.
                self._report_missing(name)
        return self._cut[name].get((trajectory.index, camera))

    def _cut_video(
        self, file: File, streams: Sequence[_Stream]
    ) -> dict[tuple[int, str], FrameStream]:
        fps = self._metadata.fps
        counts = [count for _, _, count in streams]
        if file.head.startswith(b"GIF8"):
            with file.open_whole() as content:
                data = content.read()
            whole = file.image(data)
            boxes = self._cells(whole.width, whole.height, len(streams))
            cut = cut_gif(file, data, list(zip(boxes, counts, strict=True)), fps)
            return {
                (index, camera): FrameStream(images, camera, fps=fps)
                for (index, camera, _), images in zip(streams, cut, strict=True)
            }
        video = file.video()
        if video.frames != max(counts):
            raise BadInputError(
                f"it has {video.frames:,} frames where its metadata says {max(counts):,}, "
                "so it is cut off or from another run"
            )
        boxes = self._cells(video.width, video.height, len(streams))
        return {
            (index, camera): FrameStream(
                [], camera, Clip(video, count, crop=box if len(streams) > 1 else None), fps
            )
            for (index, camera, count), box in zip(streams, boxes, strict=True)
        }

    def _cells(self, width: int, height: int, count: int) -> list[Box]:
        square = math.ceil(math.sqrt(count))
        layout = self._metadata.config.camera_layout
        columns = {"horizontal": count, "vertical": 1}.get(layout, square)
        rows = math.ceil(count / columns)
        if width % columns or height % rows:
            raise BadInputError(
                f"its {width} x {height} pixels do not divide into the {columns} x {rows} cells "
                "of its metadata, so it was resized or is from another run"
            )
        width, height = width // columns, height // rows
        return [(n % columns * width, n // columns * height, width, height) for n in range(count)]

    def _from_folder(self, trajectory: Trajectory, camera: str) -> FrameStream | None:
        folder = self._layout.frame_folder(trajectory.index, camera)
        files = self._layout.frames(trajectory, camera)
        if folder and not files and self._layout.format == "frames":
            self._report_missing(folder)
        if not files:
            return None
        if None in files:
            others = trajectory.num_frames - sum(file is not None for file in files) - 1
            more = f" (and {others:,} more of its folder)" if others else ""
            self._report_missing(f"{folder}/{files.index(None):06d}.png{more}")
        images = [self._image(file) if file else None for file in files]
        return FrameStream(images, camera, fps=self._metadata.fps)

    def _image(self, file: File) -> Image | None:
        try:
            with file.open_whole() as content:
                return file.image(content.read())
        except (BadInputError, LimitError) as error:
            self._problems.append(Problem(str(error), file=file.name))
            return None

    def _report_missing(self, name: str) -> None:
        cause = f"{posixpath.normpath(name)} is not in the import, so its pictures are missing"
        self._problems.append(Problem(f"{cause}. Import the whole folder."))
