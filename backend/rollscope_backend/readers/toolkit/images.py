"""Pictures that a record embeds or names by path."""

import base64
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from rollscope.errors import BadInputError, LimitError
from rollscope.model import FrameStream, Image
from rollscope.reading import Entry, File, Problem, Record, convert_each
from rollscope_backend.readers.toolkit import fields
from rollscope_backend.readers.toolkit.group_rules import Blocks

# How PNG, JPEG, GIF, WebP and BMP begin in base64, then a data URL and Python's `repr` of bytes.
_EMBEDDED = re.compile(r"iVBOR|/9j/|R0lGOD|UklGR|Qk[\w+/]{40}|data:|b['\"]")
_BYTES_LITERAL = re.compile(r"""b(['"])((?:[ -\[\]-~]++|\\[\\'"nrt]|\\x[0-9a-f]{2})*+)""")


class Pictures:
    """The pictures of one episode. One that cannot be read is a problem, and costs no more."""

    def __init__(self, file: File, line: int | None = None) -> None:
        self._file = file
        self.line = line
        self.problems: list[Problem] = []
        self.replaced = 0
        """How many fields now hold a note in place of a picture's data."""

    def embedded(self, holder: Any, key: str | int, what: str) -> Image | None:
        """The picture in `holder[key]`, which is replaced by a note to keep the source readable."""
        value = _item(holder, key)
        if value is None or value == "":
            return None
        try:
            data = _decoded(value)
            image = self._file.image(data)
        except (BadInputError, LimitError) as error:
            self.complain(f"{what}: {error}")
            return None
        holder[key] = (
            f"({image.media_type}, {image.width} x {image.height}, {len(data):,} bytes: "
            "shown in the replay)"
        )
        self.replaced += 1
        return image

    def named(self, path: Any, what: str) -> Image | None:
        """The picture at a path relative to the file being read."""
        if path is None or path == "":
            return None
        picture = self._file.sibling(path) if isinstance(path, str) else None
        if picture is None:
            self.complain(
                f"{what}: {str(path)[:200]!r} is not in the import. "
                "Import the folder that holds the pictures too."
            )
            return None
        try:
            with picture.open_whole() as stream:
                return self._file.image(stream.read())
        except (BadInputError, LimitError) as error:
            self.complain(f"{what} ({path}): {error}")
        except OSError as error:
            self.complain(f"{what} ({path}): {error.strerror}")
        return None

    def embedded_or_named(self, holder: Any, key: str | int, what: str) -> Image | None:
        value = _item(holder, key)
        return self.named(value, what) if is_path(value) else self.embedded(holder, key, what)

    def complain(self, cause: str) -> None:
        self.problems.append(Problem(f"{cause.rstrip('.')}. The episode was kept.", self.line))


def is_path(value: Any) -> bool:
    return isinstance(value, str) and not _EMBEDDED.match(value)


def frames_of(images: list[Image | None]) -> list[FrameStream]:
    return [FrameStream(images)] if any(images) else []


def convert_with_pictures(
    file: File,
    convert: Callable[[Record, Pictures], Entry],
    blocks: Blocks | None = None,
) -> Iterator[Entry | Problem]:
    """As `convert_each`, with each episode followed by the problems of its pictures."""
    problems: list[Problem] = []

    def convert_one(record: Record) -> Entry:
        pictures = Pictures(file, record.line)
        entry = convert(record, pictures)
        if pictures.replaced:
            entry.source, entry.identity = fields.as_source(record.fields), record.raw
        problems.extend(pictures.problems)
        return entry

    for item in convert_each(file, convert_one):
        if blocks and isinstance(item, Problem):
            blocks.hold_place()
        yield item
        yield from problems
        problems.clear()


def named_files(file: File, paths_in: Callable[[dict[str, Any]], Iterable[Any]]) -> Iterator[File]:
    """The pictures that a file names. It is read through only if its first records name some."""
    if not any(is_path(path) for row in file.sample for path in paths_in(row)):
        return
    try:
        for record in file.records():
            for path in paths_in(record.fields) if isinstance(record, Record) else ():
                if is_path(path) and (picture := file.sibling(path)):
                    yield picture
    except (BadInputError, LimitError):
        return  # Reading the file reports it, after the records that are whole.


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
