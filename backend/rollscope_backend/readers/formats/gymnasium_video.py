"""Videos of Gymnasium's RecordVideo wrapper, which writes nothing beside them."""

import posixpath
import re
from collections.abc import Iterator

from rollscope import wire
from rollscope.model import Clip, Episode, FrameStream
from rollscope.reading import Entry, File, ImportOptions, Reader
from rollscope_backend.readers.toolkit import paths

_NAME = re.compile(r"(?P<prefix>.*)-(?P<trigger>episode|step)-(?P<number>[0-9]{1,15})\.mp4")


class RecordVideoReader(Reader):
    name = "gymnasium-video"
    title = "Gymnasium RecordVideo"

    def recognises(self, file: File) -> bool:
        return file.head[4:8] == b"ftyp" and _parts(file) is not None

    def scope(self, file: File) -> str:
        # A deterministic policy records the very same video twice.
        parts = _parts(file)
        return f"{parts['trigger']} {parts['number']}" if parts else ""

    def read(self, file: File, options: ImportOptions) -> Iterator[Entry]:
        video, parts = file.video(), _parts(file)
        episode = Episode(
            turns=video.frames - 1,
            frames=[FrameStream(camera="default", clip=Clip(video, video.frames), fps=video.fps)],
            inferred={"turns": "one frame for the reset state, and one after each action"},
        )
        paths.infer_split(episode, paths.split_of(file.name))
        if parts and parts["trigger"] == "step":
            episode.info["first_env_step"] = parts["number"]
            episode.partial = True
            episode.inferred["partial"] = "a video begun at a step can start or end mid-episode"
        elif parts:
            episode.info["episode"] = parts["number"]
        facts = {"width": video.width, "height": video.height, "frames": video.frames}
        source = {"file": posixpath.basename(file.name), **facts, "fps": video.fps}
        yield Entry(episode, wire.encode(source), identity=video.blob.encode())


def _parts(file: File) -> re.Match[str] | None:
    return _NAME.fullmatch(posixpath.basename(file.name))
