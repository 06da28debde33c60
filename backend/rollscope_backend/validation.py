"""Limits on names and notes, whether typed or imported. It loads no SQL: readers use it."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import UTC

from msgspec.structs import replace

from rollscope.errors import BadInputError, InvalidRequestError
from rollscope.notes import Note
from rollscope.wire import printable

MAX_TEXT = 10_000
MAX_TAG = 60
MAX_TAGS = 20
MAX_AUTHOR = 200


def checked_import(note: Note) -> Note:
    """A note from a file has the same limits as one that is typed."""
    text, author = printable(note.text), printable(note.author)
    try:
        tags = checked_tags(note.tags)
    except InvalidRequestError as error:
        raise BadInputError(f"a note is not valid. {error}") from None
    if not (text or tags) or len(text) > MAX_TEXT or len(author) > MAX_AUTHOR:
        raise BadInputError(
            f"a note needs a tag or a text of up to {MAX_TEXT:,} characters, and an author of up "
            f"to {MAX_AUTHOR}"
        )
    # Not checked against the episode's turns, since an export may leave out frames.
    if not 0 <= (note.turn or 0) < 2**31:
        raise BadInputError(f"a note is on turn {note.turn}, which is out of range")
    when = note.created_at.replace(tzinfo=note.created_at.tzinfo or UTC)
    if not 1970 <= when.year < 9999:
        raise BadInputError(f"a note is dated in the year {when.year}")
    return replace(note, text=text, author=author, tags=tags, created_at=when)


def checked_tags(given: Iterable[str]) -> list[str]:
    """In lower case, so that one person's `Hack` is found by another's `hack`."""
    tidy = (printable(" ".join(tag.lower().split())) for tag in given)
    tags = list(dict.fromkeys(filter(None, tidy)))
    if len(tags) > MAX_TAGS or any(len(tag) > MAX_TAG for tag in tags):
        raise InvalidRequestError(f"A note has at most {MAX_TAGS} tags of {MAX_TAG} characters.")
    return tags


MAX_NAME = 200


def checked_name(name: str) -> str:
    name = name.strip()
    if not 0 < len(name) <= MAX_NAME or any(unicodedata.category(c) in ("Cc", "Cs") for c in name):
        raise InvalidRequestError(f"A run's name is one line of 1 to {MAX_NAME} characters.")
    return name


MAX_SOURCE = 300
MAX_COLUMN_NAME = 80

_COLUMN_NAME = re.compile(r"\w([\w.:@+#? -]*[\w?])?")


def is_column_name(name: str) -> bool:
    """It must read as one name in a condition, a sort order and a URL's path."""
    return len(name) <= MAX_COLUMN_NAME and bool(_COLUMN_NAME.fullmatch(name))


def checked_column_name(name: str) -> str:
    if not is_column_name(name := name.strip()):
        raise InvalidRequestError(
            f"{name!r} cannot be a column's name. Use up to {MAX_COLUMN_NAME} letters, digits and "
            "underscores, with spaces, dots or hyphens between them."
        )
    return name
