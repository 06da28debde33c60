"""Words and phrases as candidates."""

import re
from collections.abc import Sequence
from functools import partial

import numpy as np

from rollscope.columns import Scan
from rollscope.wire import printable
from rollscope_backend.analysis.findings.candidates import Candidate, quoted
from rollscope_backend.analysis.findings.frame import Frame
from rollscope_backend.analysis.findings.measuring import Pool
from rollscope_backend.analysis.findings.screening import common_flags, flag_values, screened
from rollscope_backend.analysis.phrases.expansion import Phrase, extended
from rollscope_backend.analysis.phrases.ngrams import Ngram, located, presence
from rollscope_backend.analysis.phrases.words import Tokens
from rollscope_db.columns import Integers, Mask

_FUNCTION_WORDS = """
a about after again all also am an and any are as at be because been before being both but by can
could d did do does each even for from get had has have he her here him his how i if in into is it
its just ll m may me more most much must my no not now of off on one only or other our out over re s
same she should so some such t than that the their them then there these they this those to too up
us ve very was we were what when where which while who why will with would you your
的 了 是 在 和 我 有 这 也 就 不 个 他 它 们 の は が を に と で
"""
_FUNCTION_WORD_SET = frozenset(_FUNCTION_WORDS.split())
_FEW_WORDS = 3
_SPECIAL = re.compile(r"[\\^$.|?*+()\[\]{}]")


def is_slight(one: Candidate) -> bool:
    """Tell a function word, a bare number or a stop, which mostly moves with something else."""
    words = re.findall(r"[^\W\d_]+|[^\w\s.,'’\"“”。，、-]", one.text.lower())
    is_plain = len(words) <= _FEW_WORDS and _FUNCTION_WORD_SET.issuperset(words)
    return one.family == "words" and is_plain


class WordFeatures:
    """`places` gives each tokenised text's place in the frame. The rest of it is unknown."""

    def __init__(self, frame: Frame, places: Integers, tokens: Tokens) -> None:
        self._frame, self._places, self._tokens = frame, places, tokens
        self._known = np.isin(np.arange(len(frame)), places)

    def fill(
        self, pool: Pool, blocked: Mask, phrases: Sequence[Phrase], windows: Sequence[Mask]
    ) -> None:
        grams, episode = presence(self._tokens, 1, blocked)
        hashes, flag, episode = common_flags(grams.view(np.int64), episode)
        within = [window[self._places] for window in windows]
        strength = np.zeros(len(hashes))
        strength[screened(self._frame.take(self._places), within, flag, episode)] = 1
        found = {}
        for word in located(self._tokens, 1, blocked, hashes.view(np.uint64), strength):
            text = self._tokens.original_text(word.positions[0], 1).decode(errors="ignore")
            one = self._candidate(
                text.lower(), self._tokens.text_of[word.positions].astype(np.int64)
            )
            one.expand, found[one.key] = partial(self._expanded, word, one), one
        for phrase in phrases:
            one = self._candidate(phrase.text, phrase.episodes)
            found.setdefault(one.key, one)
        pool.add("words", [one for one in found.values() if one.text], len(hashes) + len(phrases))

    def _expanded(self, word: Ngram, plain: Candidate) -> Candidate:
        text, episodes = extended(self._tokens, word)
        is_longer = len(text) > len(plain.text) and plain.text in text.lower()
        return self._candidate(text, episodes) if is_longer else plain

    def _candidate(self, text: str, episodes: Integers) -> Candidate:
        values = flag_values(len(self._frame), self._places[episodes], self._known)
        text = text if printable(text) == text else ""
        start, end = (r"\b" * (edge.isascii() and edge.isalnum()) for edge in (text[:1], text[-1:]))
        scan = Scan("regex", start + _SPECIAL.sub(r"\\\g<0>", text) + end)
        key, wording = f"says:{text.lower()}", f"write “{quoted(text)}”"
        return Candidate(key, "words", "flag", wording, values, scan, text=text)
