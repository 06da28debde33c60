"""Estimating the memory that JSON takes once parsed, without parsing it.

Size alone does not tell: `[1],` is 4 bytes in a file, and about 90 as a Python list.
"""

from typing import Any

import numpy as np

from rollscope import wire
from rollscope_backend.settings import MB, Settings

_CHUNK = 1 << 18
# What CPython allocates, in bytes. Numbers of one or two digits are shared, and cost only a slot.
_SLOT, _NUMBER, _STRING, _LIST, _OBJECT = 8, 32, 52, 80, 120
# What a key saves over another string, since the parser reuses one that it has seen.
_SHARED_KEY = 40
_MOST_PER_BYTE = 64
_SMALL_CELL = MB


def fits_in_memory(raw: bytes, settings: Settings) -> bool:
    room = settings.max_record_memory_mb * MB
    if len(raw) * _MOST_PER_BYTE <= room:
        return True
    start, in_string = 0, False
    while start < len(raw) and room >= 0:
        chunk = without_escapes(raw[start : start + _CHUNK])
        start += len(chunk) + chunk.endswith(b"\\")
        parts = chunk.split(b'"')
        outside = b"".join(parts[in_string::2])
        room -= len(chunk) - len(outside) + max(_STRING * (len(parts) // 2) + _cost(outside), 0)
        in_string ^= len(parts) % 2 == 0
    return room >= 0


def parse_embedded(text: str) -> Any:
    """Parse JSON that a record holds as text. Raises ValueError or RecursionError."""
    raw = text.encode("utf-8", "surrogatepass")
    if len(raw) > _SMALL_CELL and not fits_in_memory(raw, Settings()):
        raise ValueError("it would take too much memory")
    return wire.parse(raw)


def without_escapes(chunk: bytes) -> bytes:
    """The same length, with each quote that remains opening or closing a string."""
    return chunk.replace(b"\\\\", b"__").replace(b'\\"', b"__") if b"\\" in chunk else chunk


def _cost(structure: bytes) -> int:
    codes = np.frombuffer(structure, np.uint8)
    numeric = (codes >= ord("-")) & (codes <= ord("9"))
    long_numbers = numeric[:-3] & numeric[1:-2] & numeric[2:-1] & ~numeric[3:]
    return int(
        _SLOT * np.count_nonzero(codes == ord(","))
        + _NUMBER * np.count_nonzero(long_numbers)
        + _LIST * np.count_nonzero(codes == ord("["))
        + _OBJECT * np.count_nonzero(codes == ord("{"))
        - _SHARED_KEY * np.count_nonzero(codes == ord(":"))
    )
