"""TFRecord framing: a length, its checksum, the data, and the data's checksum."""

import re
import struct
from collections.abc import Iterator
from typing import IO

import google_crc32c

from rollscope.reading import Problem
from rollscope_backend.readers.io.streams import read_some
from rollscope_backend.settings import MB, Settings

_HEADER = struct.Struct("<QI")
_CHECKSUM = struct.Struct("<I")
_CHUNK = 1 << 20
# Where a length from 1 to 2**32 may begin.
_LENGTH = re.compile(rb"(?!\0{4})(?=.{4}\0{4}.{4})", re.DOTALL)


def length_at(data: bytes, start: int) -> int | None:
    """Return the length of the record that begins here, or None if none does."""
    if len(data) - start < _HEADER.size:
        return None
    length, checksum = _HEADER.unpack_from(data, start)
    return length if checksum == _masked_crc(data[start : start + 8]) else None


class Records:
    """Iterates over each record's offset and data. After damage, it finds the next record."""

    def __init__(self, stream: IO[bytes], settings: Settings) -> None:
        self.is_unfinished = False
        """The file ended within a record."""
        self._stream, self._settings = stream, settings
        self._data, self._at, self._dropped = b"", 0, 0

    def __iter__(self) -> Iterator[tuple[int, bytes] | Problem]:
        limit = self._settings.max_record_mb * MB
        while self._has(_HEADER.size):
            offset = self._dropped + self._at
            if (length := length_at(self._data, self._at)) is None:
                self._skip_damage()
                last = self._dropped + self._at - 1
                yield Problem(f"bytes {offset:,} to {last:,} are damaged, and were left out")
                continue
            if length > limit:
                raise self._settings.past_limit(f"the record at byte {offset:,}", "max_record_mb")
            if not self._has(_HEADER.size + length + _CHECKSUM.size):
                break
            end = self._at + _HEADER.size + length
            record = self._data[end - length : end]
            if _CHECKSUM.unpack_from(self._data, end)[0] == _masked_crc(record):
                self._at = end + _CHECKSUM.size
                yield offset, record
            else:
                # Not by its length: if it was cut short, the next record begins within that.
                self._skip_damage()
                yield Problem(f"the record at byte {offset:,} fails its checksum, and was left out")
        self.is_unfinished = self._at < len(self._data)

    def _has(self, size: int) -> bool:
        if len(self._data) - self._at >= size:
            return True
        parts = [self._data[self._at :]]
        missing = size - len(parts[0])
        while missing > 0 and (chunk := read_some(self._stream, _CHUNK)):
            parts.append(chunk)
            missing -= len(chunk)
        self._data, self._dropped, self._at = b"".join(parts), self._dropped + self._at, 0
        return missing <= 0

    def _skip_damage(self) -> None:
        self._at += 1
        while self._has(_HEADER.size):
            for candidate in _LENGTH.finditer(self._data, self._at):
                if length_at(self._data, candidate.start()) is not None:
                    self._at = candidate.start()
                    return
            self._at = len(self._data) - _HEADER.size + 1
        self._at = len(self._data)


def _masked_crc(data: bytes) -> int:
    crc: int = google_crc32c.value(data)
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF
