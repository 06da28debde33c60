"""Made-up sentences, whose words follow Zipf's law so that they compress like prose."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

_SHORT_WORDS = "the a of to is we and in it so that for this by as are with not be if"
_WORDS, _SENTENCES = 16_000, 150_000


@cache
def words() -> list[str]:
    """Most frequent first."""
    rng = np.random.default_rng(1)
    letters = np.empty((_WORDS, 8), "U1")
    letters[:, 0::2] = rng.choice(list("bcdfghjklmnprstvwz"), (_WORDS, 4))
    letters[:, 1::2] = rng.choice(list("aeiou"), (_WORDS, 4))
    lengths = rng.integers(4, 9, _WORDS)
    made_up = ("".join(row[:n]) for row, n in zip(letters.tolist(), lengths, strict=True))
    return list(dict.fromkeys([*_SHORT_WORDS.split(), *made_up]))


def word_numbers(rng: np.random.Generator, count: int) -> list[int]:
    weights = 1 / np.arange(1, len(words()) + 1)
    numbers: list[int] = rng.choice(len(weights), count, p=weights / weights.sum()).tolist()
    return numbers


@cache
def sentences() -> NDArray[np.object_]:
    """Each as it stands inside a JSON string, so that a line is written by joining them."""
    rng, known = np.random.default_rng(2), words()
    ends = np.cumsum(rng.integers(6, 20, _SENTENCES)).tolist()
    drawn = [known[number] for number in word_numbers(rng, ends[-1])]
    pool = np.empty(_SENTENCES, object)
    for at, (start, end) in enumerate(zip([0, *ends], ends, strict=False)):
        closing = (r".\n\n", f" = {end % 9973}. ", ". ", ". ", ". ")[at % 5]
        pool[at] = " ".join(drawn[start:end]).capitalize() + closing
    return pool


def draw(rng: np.random.Generator, count: int) -> list[str]:
    drawn: list[str] = sentences()[rng.integers(0, _SENTENCES, count)].tolist()
    return drawn
