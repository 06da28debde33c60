"""Many texts as one array of hashed tokens.

A token is a word, one mark of punctuation, or one character of a script without spaces. So code and
Chinese need no rules of their own.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rollscope_db.columns import Integers, Mask

Hashes = NDArray[np.uint64]

_SPACE, _WORD, _ALONE, _CONTINUED = range(4)
_CLASSES = np.full(256, _ALONE, np.uint8)
_CLASSES[: ord(" ") + 1] = _SPACE
_CLASSES[[code for code in range(128) if chr(code).isalnum() or chr(code) == "_"]] = _WORD
_CLASSES[0x80:0xC0] = _CONTINUED
_CLASSES[0xC0:0xE0] = _WORD  # Two bytes: Latin, Greek, Cyrillic, Hebrew and Arabic letters.

_MIX = np.uint64(0x9E3779B97F4A7C15)
_FIRST_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
_CHUNK_TEXTS = 500


@dataclass(frozen=True)
class Tokens:
    texts: Sequence[bytes]
    hashes: Hashes
    text_of: NDArray[np.int32]
    firsts: Integers
    """Where each text's tokens begin, and where the last one's end."""

    def grams(self, size: int, blocked: Mask) -> tuple[Hashes, Mask]:
        """The hash of the `size` tokens from each position, and whether they may be used."""
        count = max(len(self.hashes) - size + 1, 0)
        hashes, is_usable = self.hashes[:count].copy(), ~blocked[:count]
        for shift in range(1, size):
            hashes = _mixed(hashes) + self.hashes[shift : shift + count]
            is_usable &= ~blocked[shift : shift + count]
        return hashes, is_usable & (self.text_of[:count] == self.text_of[size - 1 :][:count])

    def original_text(self, position: int, size: int) -> bytes:
        """Return the original text of some tokens."""
        index = int(self.text_of[position])
        starts, ends = _bounds(self.texts[index])
        first = position - self.firsts[index]
        return self.texts[index][starts[first] : ends[first + size - 1]]


def tokenise(texts: Sequence[bytes]) -> Tokens:
    hashes, counts = [np.empty(0, np.uint64)], [np.zeros(1, np.int64)]
    for first in range(0, len(texts), _CHUNK_TEXTS):
        chunk = texts[first : first + _CHUNK_TEXTS]
        joined = b" ".join(chunk).lower()
        starts, ends = _bounds(joined)
        hashes.append(_hashed(joined, starts, ends))
        limits = np.searchsorted(starts, np.cumsum([len(text) + 1 for text in chunk]))
        counts.append(np.diff(limits, prepend=0))
    sizes = np.concatenate(counts)
    text_of = np.repeat(np.arange(len(texts), dtype=np.int32), sizes[1:])
    return Tokens(texts, np.concatenate(hashes), text_of, np.cumsum(sizes))


def _bounds(text: bytes) -> tuple[Integers, Integers]:
    codes = np.frombuffer(b"  " + text + b" ", np.uint8)
    kinds = _CLASSES[codes]
    is_in_word = (kinds[1:] == _WORD) | ((codes[:-1] >= 0xC0) & (codes[:-1] < 0xE0))
    kinds = kinds[2:]
    goes_on = (kinds == _CONTINUED) | ((kinds == _WORD) & is_in_word[:-1])
    edges = np.flatnonzero(~goes_on)
    is_token = kinds[edges[:-1]] != _SPACE
    return edges[:-1][is_token], edges[1:][is_token]


def _hashed(text: bytes, starts: Integers, ends: Integers) -> Hashes:
    """Hash each token from its first and last eight bytes and its length."""
    words = np.ndarray(len(text) + 1, "<u8", text + bytes(8), strides=(1,))
    lengths = ends - starts
    mask = _FIRST_BYTES[np.minimum(lengths, 8)]
    head, tail = words[starts] & mask, words[np.maximum(ends - 8, starts)] & mask
    return _mixed(_mixed(_mixed(head) + tail) + lengths.astype(np.uint64))


def _mixed(hashes: Hashes) -> Hashes:
    mixed: Hashes = hashes * _MIX
    mixed ^= mixed >> np.uint64(29)
    return mixed
