"""Images that a record embeds or refers to by path."""

import base64
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from rollscope.errors import BadInputError, LimitError
from rollscope.model import FrameStream, Image
from rollscope.reading import Entry, File, Problem, Record, convert_each
from rollscope_backend.readers.toolkit import fields
from rollscope_backend.readers.toolkit.group_rules import GroupsByPosition

__all__ = ["ImageLoader", "convert_with_images", "frame_streams", "referenced_files"]

# How PNG, JPEG, GIF, WebP and BMP begin in base64, then a data URL and Python's `repr` of bytes.
_EMBEDDED = re.compile(r"iVBOR|/9j/|R0lGOD|UklGR|Qk[\w+/]{40}|data:|b['\"]")
_BYTES_LITERAL = re.compile(r"""b(['"])((?:[ -\[\]-~]++|\\[\\'"nrt]|\\x[0-9a-f]{2})*+)""")


class ImageLoader:
    """Loads the images of one episode. An unreadable image gives None and adds to `problems`.

    `label` names the image in such a problem, as in "screenshots[2]".
    """

    line: int | None
    """The line that problems are reported at."""
    problems: list[Problem]
    """For the reader to yield after the episode."""
    replaced: int
    """How many fields now hold a description in place of an image's data."""

    def __init__(self, file: File, line: int | None = None) -> None:
        self._file = file
        self.line = line
        self.problems = []
        self.replaced = 0

    def embedded(self, holder: Any, key: str | int, label: str) -> Image | None:
        """Load `holder[key]`: base64, a data URL or Python's `repr` of bytes.

        The value is replaced by a description of the image, to keep the source record readable.
        """
        value = _item(holder, key)
        if value is None or value == "":
            return None
        try:
            data = _decoded(value)
            image = self._file.image(data)
        except (BadInputError, LimitError) as error:
            self.add_problem(f"{label}: {error}")
            return None
        holder[key] = (
            f"({image.media_type}, {image.width} x {image.height}, {len(data):,} bytes: "
            "shown in the replay)"
        )
        self.replaced += 1
        return image

    def from_path(self, path: Any, label: str) -> Image | None:
        """Load the image at a path relative to the file being read, from within the import."""
        if path is None or path == "":
            return None
        image_file = self._file.sibling(path) if isinstance(path, str) else None
        if image_file is None:
            self.add_problem(
                f"{label}: {str(path)[:200]!r} is not in the import. "
                "Import the folder that holds the images too."
            )
            return None
        try:
            with image_file.open_whole() as stream:
                return self._file.image(stream.read())
        except (BadInputError, LimitError) as error:
            self.add_problem(f"{label} ({path}): {error}")
        except OSError as error:
            self.add_problem(f"{label} ({path}): {error.strerror}")
        return None

    def load(self, holder: Any, key: str | int, label: str) -> Image | None:
        """Load `holder[key]`, whether it is a path or an embedded image."""
        value = _item(holder, key)
        return (
            self.from_path(value, label) if _is_path(value) else self.embedded(holder, key, label)
        )

    def add_problem(self, cause: str) -> None:
        """Report a problem that leaves the episode usable."""
        self.problems.append(Problem(f"{cause.rstrip('.')}. The episode was kept.", self.line))


def frame_streams(images: list[Image | None]) -> list[FrameStream]:
    """Return the value for `Episode.frames`, which is empty if every image is None.

    Image N is the screen before turn N, and one more shows the end.
    """
    return [FrameStream(images)] if any(images) else []


def convert_with_images(
    file: File,
    convert: Callable[[Record, ImageLoader], Entry],
    groups: GroupsByPosition | None = None,
) -> Iterator[Entry | Problem]:
    """Convert a file as `rollscope.convert_each` does, with an image loader for each record.

    Each entry is followed by the problems of its images, and its source record loses their data.
    A record that cannot be read keeps its position in `groups`.
    """
    problems: list[Problem] = []

    def convert_one(record: Record) -> Entry:
        loader = ImageLoader(file, record.line)
        entry = convert(record, loader)
        if loader.replaced:
            entry.source, entry.identity = fields.json_bytes(record.fields), record.raw
        problems.extend(loader.problems)
        return entry

    for item in convert_each(file, convert_one):
        if groups and isinstance(item, Problem):
            groups.skip()
        yield item
        yield from problems
        problems.clear()


def referenced_files(
    file: File, paths_in: Callable[[dict[str, Any]], Iterable[Any]]
) -> Iterator[File]:
    """Yield the files whose paths `paths_in` finds in the records, for `Reader.companions`.

    The whole file is read only if its first records have such a path.
    """
    if not any(_is_path(path) for row in file.sample for path in paths_in(row)):
        return
    try:
        for record in file.records():
            for path in paths_in(record.fields) if isinstance(record, Record) else ():
                if _is_path(path) and (image_file := file.sibling(path)):
                    yield image_file
    except (BadInputError, LimitError):
        return  # Reading the file reports it, after the records that are whole.


def _is_path(value: Any) -> bool:
    return isinstance(value, str) and not _EMBEDDED.match(value)


def _item(holder: Any, key: str | int) -> Any:
    return holder.get(key) if isinstance(holder, dict) else holder[key]


def _decoded(value: Any) -> bytes:
    if not isinstance(value, str):
        raise BadInputError("expected base64 text")
    if value.startswith(("b'", 'b"')):
        literal = _BYTES_LITERAL.fullmatch(value)
        if not literal or not literal[2].endswith(literal[1]):
            raise BadInputError("the bytes literal is cut off or damaged")
        try:
            return literal[2][:-1].encode("ascii").decode("unicode_escape").encode("latin-1")
        except UnicodeError:
            raise BadInputError("the bytes literal is cut off or damaged") from None
    try:
        return base64.b64decode(value.partition(",")[2] if value.startswith("data:") else value)
    except ValueError:
        raise BadInputError("the base64 text is cut off or damaged") from None
