"""From seeds to whole phrases, each listed once."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from rollscope.behaviours import FindingKind
from rollscope_backend.analysis.phrases.ngrams import Bar, Seed, find_seeds
from rollscope_backend.analysis.phrases.scores import Sample, Scorer, Scores
from rollscope_backend.analysis.phrases.words import Tokens, tokenise
from rollscope_db.columns import Integers

_MAX_PHRASES = 40
_ROUNDS = (5, 3, 1)
_MAX_TOKENS = 160
_NEXT_TOKEN_SHARE = 0.85
_KEPT_SHARE = 0.6
_SAME_EPISODES = 0.9
_SETTING_CHARS = 12
_SPELLINGS_READ = 25
_CLOSERS = ")]}\"'"
_EDGES = " \t\r\n.,;:!?。，；：！？、"


@dataclass(frozen=True)
class Phrase:
    text: str
    kinds: list[FindingKind]
    strength: float
    episodes: Integers
    mass: int
    """How many of the sample's tokens it covers."""


def find_phrases(sample: Sample) -> list[Phrase]:
    """Strongest first."""
    tokens = tokenise(sample.texts)
    if not len(tokens.hashes):
        return []
    seeds, scorer, bar = find_seeds(sample, tokens)
    covered = np.zeros(len(tokens.hashes), bool)
    phrases: list[Phrase] = []
    # Long phrases go first. A word that several of them share would else be listed in their place.
    for shortest in _ROUNDS:
        limit = len(phrases) + _MAX_PHRASES
        for seed in seeds:
            # A seed counts only where no phrase so far explains it.
            is_free = ~covered[seed.positions[:, None] + np.arange(seed.size)].any(axis=1)
            free = seed.positions[is_free]
            if not len(free) or not bar.strength(_scores(scorer, tokens, free))[0]:
                continue
            positions, size = _extended(tokens, Seed(seed.size, free, seed.strength))
            if size >= shortest and (new := _phrase(tokens, scorer, bar, positions, size)).kinds:
                covered[(positions[:, None] + np.arange(size)).ravel()] = True
                _add(phrases, new)
            if len(phrases) == limit:
                break
    phrases = [one for one in phrases if not any(_is_setting(one, other) for other in phrases)]
    return sorted(phrases, key=lambda phrase: -phrase.strength)[:_MAX_PHRASES]


def _scores(scorer: Scorer, tokens: Tokens, positions: Integers) -> Scores:
    episodes = np.unique(tokens.text_of[positions]).astype(np.int64)
    return scorer.score(np.zeros_like(episodes), episodes)


def _extended(tokens: Tokens, seed: Seed) -> tuple[Integers, int]:
    """Grows the seed while nearly all episodes go on alike. Returns its positions and its size."""
    _, first = np.unique(tokens.text_of[seed.positions], return_index=True)
    voters, positions, size = seed.positions[first], seed.positions, seed.size
    needed = _KEPT_SHARE * len(voters)
    for is_leftward in (True, False):
        limit = size + _MAX_TOKENS // 2
        while size < limit:
            shift = -1 if is_leftward else size
            able = _within_text(tokens, voters, shift)
            choices, votes = np.unique(tokens.hashes[able + shift], return_counts=True)
            if votes.max(initial=0) < max(_NEXT_TOKEN_SHARE * len(voters), needed):
                break
            token = choices[votes.argmax()]
            voters = able[tokens.hashes[able + shift] == token] - is_leftward
            positions = _within_text(tokens, positions, shift)
            positions = positions[tokens.hashes[positions + shift] == token] - is_leftward
            size += 1
    return positions, size


def _within_text(tokens: Tokens, positions: Integers, shift: int) -> Integers:
    text = tokens.text_of[positions]
    moved = positions + shift
    return positions[(moved >= tokens.firsts[text]) & (moved < tokens.firsts[text + 1])]


def _phrase(tokens: Tokens, scorer: Scorer, bar: Bar, positions: Integers, size: int) -> Phrase:
    episodes, first = np.unique(tokens.text_of[positions], return_index=True)
    read = positions[first][:: max(len(first) // _SPELLINGS_READ, 1)]
    spellings = Counter(tokens.written(position, size) for position in read)
    text = _once(
        spellings.most_common(1)[0][0]
        .decode("utf-8", "ignore")
        .lstrip(_EDGES + _CLOSERS)
        .rstrip(_EDGES)
    )
    scores = _scores(scorer, tokens, positions)
    tests: dict[FindingKind, float] = {
        "rising": scores.trend[0],
        "falling": -scores.trend[0],
        "rewarded": scores.reward[0],
        "penalised": -scores.reward[0],
    }
    kinds = [kind for kind, z in tests.items() if z >= bar.z]
    mass = int(np.minimum(np.diff(positions), size).sum()) + size
    return Phrase(text, kinds, float(bar.strength(scores)[0]), episodes.astype(np.int64), mass)


def _once(text: str) -> str:
    """One round of a loop, but enough of it to be told from ordinary text."""
    for period in range(1, len(text) // 2 + 1):
        if text[period:] == text[:-period]:
            return text[: period * -(-12 // period)].strip(_EDGES)
    return text


def _add(phrases: list[Phrase], new: Phrase) -> None:
    """Two phrases in the same episodes are one behaviour, which the weightier stands for."""
    if not any(character.isalnum() for character in new.text):
        return
    for index, old in enumerate(phrases):
        shared = len(np.intersect1d(old.episodes, new.episodes, assume_unique=True))
        is_same = shared >= _SAME_EPISODES * max(len(old.episodes), len(new.episodes))
        if (is_same and set(old.kinds) & set(new.kinds)) or old.text.lower() == new.text.lower():
            phrases[index] = max(old, new, key=lambda phrase: phrase.mass)
            return
    phrases.append(new)


def _is_setting(long: Phrase, short: Phrase) -> bool:
    """Whether it is only a stronger phrase with some of the words that stand beside that one."""
    is_mostly = len(long.text) - len(short.text) <= max(_SETTING_CHARS, len(short.text))
    is_weaker = long.strength < short.strength and set(long.kinds) <= set(short.kinds)
    is_rarer = 2 * len(long.episodes) < len(short.episodes)
    return short.text in long.text and is_mostly and is_weaker and is_rarer
