"""Passing over runs of blank lines a buffer at a time, and refusing a file that is full of them."""

import io
from typing import IO

from rollscope_backend.settings import MB, Settings

WHITESPACE = b" \t\r\n\v\f"

# Looking ahead copies the buffer, which is not worth it for a few lines.
_SHORT_RUN = 32


class BlankLines:
    """Counts one file's blank bytes. `blanks` are the bytes that a blank line may hold."""

    def __init__(self, settings: Settings, blanks: bytes = WHITESPACE) -> None:
        self._settings, self._blanks = settings, blanks
        self._size = self._run = self._next_number = 0

    def is_blank(self, text: bytes) -> bool:
        return not (text[:1].strip(self._blanks) or text.translate(None, self._blanks))

    def count(self, size: int) -> None:
        self._size += size
        if self._size > self._settings.max_blank_mb * MB:
            raise self._settings.past_limit("the size of the blank lines", "max_blank_mb")

    def take_after(self, line: bytes, number: int, stream: IO[bytes]) -> tuple[bytes, int]:
        """Count a blank line. In a long run, read on, and return those lines and their number."""
        self._run = self._run + 1 if number == self._next_number else 1
        taken = b""
        if self._run > _SHORT_RUN and isinstance(stream, io.BufferedReader):
            ahead = stream.peek()
            text = ahead.translate(None, self._blanks)
            end = ahead.index(text[:1]) if text else len(ahead)
            taken = stream.read(ahead.rfind(b"\n", 0, end) + 1)
        self.count(len(line) + len(taken))
        lines = taken.count(b"\n")
        self._next_number = number + lines + 1
        return taken, lines
