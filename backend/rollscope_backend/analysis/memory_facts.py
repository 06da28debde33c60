"""Following an accepted answer through a memory, chunk by chunk."""

import re
import unicodedata
from collections.abc import Sequence
from typing import get_args

from rollscope.memory import Fate

FATES: tuple[Fate, ...] = get_args(Fate)
CHUNKS = "memory_chunks"
"""The metric that marks an episode with memory updates."""
HAS_ANSWER = "has_answer"
"""The metric of a section or an update that says whether an accepted answer is in it."""
DECODED = "decoded_chunks"
"""The metric that marks an episode whose memories are text."""
CAPTURED_AT = "fact_captured_at_chunk"
LOST_AT = "fact_lost_at_chunk"
RULE = "a memory holds the answer if an accepted answer occurs in it as whole words, in any case"

_YES_OR_NO = frozenset(("yes", "no", "true", "false", "noanswer"))
# Thai, Lao, kana, Han and Hangul run words, or words and particles, together.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_LETTER = re.compile(rf"[^\W_{_UNSPACED}]")
_INSIDE_NUMBER = re.compile(r"\d[.,]\d")


class Answers:
    def __init__(self, accepted: Sequence[str], question: str) -> None:
        self._forms = [form for answer in accepted if (form := _normalise(answer).strip(" ."))]
        self.why_untraceable: str | None = None
        if not self._forms:
            self.why_untraceable = "the record names no accepted answer"
        elif _YES_OR_NO.intersection(self._forms):
            self.why_untraceable = "the answer is a yes or a no, which a memory need not spell out"
        elif self.occur_in(question):
            self.why_untraceable = "the question names the answer, so a mention proves nothing"

    def occur_in(self, text: str) -> bool:
        text = _normalise(text)
        for form in self._forms:
            at = -1
            while (at := text.find(form, at + 1)) >= 0:
                if _is_word_boundary(text, at) and _is_word_boundary(text, at + len(form)):
                    return True
        return False


def metric_of(fate: Fate) -> str:
    return f"fact_{fate}"


def fact_metrics(held: Sequence[bool], is_right: bool | None) -> dict[str, float]:
    """An answer that comes back after a gap is kept: only the last loss, for good, counts."""
    metrics: dict[str, float] = {}
    fate: Fate = "never_captured"
    if any(held):
        metrics[CAPTURED_AT] = held.index(True) + 1
        if not held[-1]:
            fate, metrics[LOST_AT] = "lost", len(held) - held[::-1].index(True) + 1
        elif is_right is None:
            return metrics
        else:
            fate = "kept_right" if is_right else "kept_wrong"
    return metrics | {metric_of(one): float(one == fate) for one in FATES if one != "untraceable"}


def _normalise(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("’", "'").split())


def _is_word_boundary(text: str, at: int) -> bool:
    """False inside a word, and inside a number: 3 is not in 3.5, nor 500 in 1,500."""
    if at in (0, len(text)):
        return True
    if _LETTER.match(text, at - 1) and _LETTER.match(text, at):
        return False
    return not any(_INSIDE_NUMBER.match(text, start) for start in (at - 1, max(at - 2, 0)))
