"""A column's values for a range of episode numbers, packed.

Each value has a stamp, which is part of its episode's digest. If they differ, the value is stale.
"""

from dataclasses import dataclass, field

import msgspec
import numpy as np
import zstandard
from numpy.typing import NDArray

from rollscope.columns import Failure
from rollscope.episodes import Value
from rollscope_db.columns import Integers

CHUNK_SIZE = 4096
NO_STAMP = 0

Stamps = NDArray[np.uint32]
Stored = Value | Failure
Details = dict[int, tuple[str | None, int | None]]
"""The explanation and the turn of the values that have them."""

_decode = msgspec.msgpack.Decoder(tuple[memoryview, memoryview, list[Stored]]).decode
_decode_details = msgspec.msgpack.Decoder(Details).decode


@dataclass
class Chunk:
    stamps: Stamps = field(default_factory=lambda: np.zeros(CHUNK_SIZE, np.uint32))
    codes: NDArray[np.uint16] = field(default_factory=lambda: np.zeros(CHUNK_SIZE, np.uint16))
    """Indexes into `distinct`."""
    distinct: list[Stored] = field(default_factory=lambda: [None])

    def with_values(self, slots: Integers, stamps: Stamps, values: list[Stored]) -> "Chunk":
        # With its type, because True equals 1.
        code = {(type(value), value): place for place, value in enumerate(self.distinct)}
        codes, merged = self.codes.copy(), self.stamps.copy()
        codes[slots] = [code.setdefault((type(value), value), len(code)) for value in values]
        merged[slots] = stamps
        used, codes[:] = np.unique(codes, return_inverse=True)
        keys = list(code)
        return Chunk(merged, codes, [keys[place][1] for place in used.tolist()])

    def counts(self) -> list[tuple[Stored, int]]:
        found = np.bincount(self.codes[self.stamps != NO_STAMP], minlength=len(self.distinct))
        return [pair for pair in zip(self.distinct, found.tolist(), strict=True) if pair[1]]


def stamps_of(digests: Integers) -> Stamps:
    return (digests & 0xFFFFFFFF | 1).astype(np.uint32)


def pack_chunk(chunk: Chunk) -> bytes:
    arrays = chunk.stamps.astype("<u4").tobytes(), chunk.codes.astype("<u2").tobytes()
    return _compressed((*arrays, chunk.distinct))


def unpack_chunk(data: bytes) -> Chunk:
    stamps, codes, distinct = _decode(zstandard.decompress(data))
    return Chunk(np.frombuffer(stamps, "<u4"), np.frombuffer(codes, "<u2"), distinct)


def pack_details(details: Details) -> bytes:
    return _compressed(details) if details else b""


def unpack_details(data: bytes) -> Details:
    return _decode_details(zstandard.decompress(data)) if data else {}


def _compressed(value: object) -> bytes:
    compressor = zstandard.ZstdCompressor(level=1, write_checksum=True)
    return compressor.compress(msgspec.msgpack.encode(value))
