"""Finding the answer in a reply, and comparing it with the reference."""

import math
import re
from contextlib import suppress
from functools import lru_cache

_MARKERS = (b"\\boxed{", b"<answer>", b"answer is", b"answer:", b"\n#### ")
_BOXED = re.compile(r"\\boxed\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}")
_TAGGED = re.compile(r"<answer>(.*?)</answer>", re.DOTALL)
_STATED = re.compile(r"(?:answer is:?|answer\**:\**|^####) *(.+)", re.IGNORECASE | re.MULTILINE)
_LATEX_TEXT = re.compile(r"\\(?:text|textbf|mathrm|mathbf)\{([^{}]*)\}")
_LATEX_FRACTION = re.compile(r"\\[dt]?frac\{(-?\d+)\}\{(\d+)\}")
_DECORATION = re.compile(r"\\[,!;$()\[\]]|\\(?=%)|\\left|\\right|[$€£*`\"]")
_THOUSANDS = re.compile(r"(?<=\d)(?:,|\{,\})(?=\d{3}(?!\d))")
_NUMBER = re.compile(r"(?<![\w.])-?(?:\d+(?:\.\d+)?|\.\d+)(?:/\d+)?")
_NUMBER_WITH_UNIT = re.compile(rf"({_NUMBER.pattern})(?: ?%| [a-z]+)?")
_LAST_NUMBER = re.compile(rf"({_NUMBER.pattern})(?: [a-z]+)?[!)]?$")
_PLAIN_WORDS = re.compile(r"[a-z]+(?: [a-z]+){0,3}")
_TAIL_CHARS = 600
_MARKED_BYTES = 600
_MENTION_CHARS = 200
_BARE_CHARS = 24
_REFERENCE_CHARS = 100
_ROUNDING = 0.01


def count_answers(text: bytes) -> int:
    """`The answer is \\boxed{4}` has two markers and is one answer, so take the commonest."""
    return max(map(text[-_MARKED_BYTES:].lower().count, _MARKERS))


def marked_answer(reply: str) -> str | None:
    """Return the last answer that is boxed, tagged or announced."""
    tail = reply[-_TAIL_CHARS:]
    for pattern in (_BOXED, _TAGGED, _STATED):
        if found := pattern.findall(tail):
            return str(found[-1]).strip().removesuffix(".") or None
    return None


def normalised(answer: str) -> str:
    text = _LATEX_FRACTION.sub(r"\1/\2", _LATEX_TEXT.sub(r"\1", answer))
    text = _THOUSANDS.sub("", _DECORATION.sub("", text)).replace("−", "-")
    return " ".join(text.lower().split()).removesuffix(".")


def expected_answer(reference: str | None) -> str | None:
    """Return None for a reference that is no short answer, such as a test suite."""
    answer = reference and (marked_answer(reference) or reference)
    return normalised(answer) or None if answer and len(answer) <= _REFERENCE_CHARS else None


def answer_is_right(reply: str, expected: str) -> bool | None:
    """Return None if there is no answer, or if it might be the reference in another form.

    Without a marked answer, it is the whole of a short reply, or the number that a reply ends on.
    That number is not called wrong if the reply has the reference too.
    """
    if answer := marked_answer(reply):
        return _matches(answer, expected)
    if len(reply) <= _BARE_CHARS and (verdict := _matches(reply, expected)):
        return verdict
    if _value(expected) is not None and (last := _LAST_NUMBER.search(_plain_tail(reply))):
        verdict = _is_same(last[1], expected)
        return None if not verdict and mentions(reply, expected) else verdict
    return _matches(reply, expected) if 0 < len(reply) <= _BARE_CHARS else None


def mentions(reply: str, expected: str) -> bool:
    text, start = _plain_tail(reply), 0
    while (start := text.find(expected, start)) >= 0:
        end = start + len(expected)
        if not (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()):
            return True
        start = end
    return False


@lru_cache(1)
def _plain_tail(reply: str) -> str:
    return normalised(reply[-_MENTION_CHARS:])


@lru_cache(4096)
def _matches(answer: str, expected: str) -> bool | None:
    return _is_same(normalised(answer), expected)


def _is_same(answer: str, expected: str) -> bool | None:
    if answer == expected:
        return True
    given, wanted = _value(answer), _value(expected)
    if given is not None and wanted is not None:
        if given == wanted:
            return True
        is_whole = given.is_integer() and wanted.is_integer()
        is_rounded = not is_whole and math.isclose(given, wanted, rel_tol=_ROUNDING)
        return None if is_rounded or ("%" in answer) != ("%" in expected) else False
    if _PLAIN_WORDS.fullmatch(answer) and _PLAIN_WORDS.fullmatch(expected):
        return None if set(answer.split()) & set(expected.split()) else False
    return None


def _value(answer: str) -> float | None:
    if found := _NUMBER_WITH_UNIT.fullmatch(answer):
        top, _, bottom = found[1].partition("/")
        with suppress(ZeroDivisionError):
            return float(top) / float(bottom or 1)
    return None
