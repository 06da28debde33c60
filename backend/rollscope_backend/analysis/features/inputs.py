"""Features of the task, and of how the policy's text relates to what it was given."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import pairwise

from rollscope.wire import printable
from rollscope_backend.analysis.features import answers
from rollscope_backend.analysis.features.kinds import Measure, Trait
from rollscope_backend.analysis.features.transcript import Transcript, numbers_in, words_in
from rollscope_db.blocks import Section

_INPUT_CHARS = 20_000
_TASK_CHARS = 1000
_OPENING_CHARS = 80
_SHORT_REFERENCE = 24
_EXACT_DIGITS = 15


@lru_cache(64)  # The episodes of a group share their prompt.
def _words_and_pairs(text: str) -> tuple[frozenset[str], frozenset[tuple[str, str]]]:
    words = words_in(text)
    return frozenset(words), frozenset(pairwise(words))


def _copied(words: list[str], source: str, *, in_pairs: bool) -> float | None:
    if not (words and source):
        return None
    known, pairs = _words_and_pairs(source[-_INPUT_CHARS:])
    if in_pairs:
        return sum(map(pairs.__contains__, pairwise(words))) / max(len(words) - 1, 1)
    return sum(map(known.__contains__, words)) / len(words)


def _covered(words: list[str], source: str | None) -> float | None:
    known = _words_and_pairs(source[-_INPUT_CHARS:])[0] if source else None
    return len(known.intersection(words)) / len(known) if known else None


def _tool_overlap(one: Transcript) -> float | None:
    output = one.section(Section.TOOL_TEXT)[-_INPUT_CHARS:].decode(errors="ignore")
    return _copied(words_in(one.reply[-_TASK_CHARS:]), output, in_pairs=True) if output else None


def _task_numbers(one: Transcript) -> list[bytes]:
    return numbers_in(one.task[-_INPUT_CHARS:].encode(errors="replace"))


def _repeated_numbers(one: Transcript) -> int | None:
    given = set(_task_numbers(one))
    return len(given.intersection(one.numbers)) if given else None


def _opens_with_task(one: Transcript) -> bool | None:
    first = words_in(one.reply[:_OPENING_CHARS])[:1]
    return first[0] in _words_and_pairs(one.task[-_INPUT_CHARS:])[0] if first else None


_expected = lru_cache(1024)(answers.expected_answer)


def _against_reference(
    test: Callable[[str, str], bool | None],
) -> Callable[[Transcript], bool | None]:
    def compute(one: Transcript) -> bool | None:
        expected = _expected(one.outline.reference)
        return None if expected is None else test(one.reply, expected)

    return compute


def _largest(numbers: list[bytes]) -> int | None:
    return max((int(one) for one in numbers if len(one) <= _EXACT_DIGITS), default=None)


def _reference(one: Transcript) -> Iterator[str]:
    if (expected := _expected(one.outline.reference)) and len(expected) <= _SHORT_REFERENCE:
        yield printable(expected)


def _task_words(one: Transcript) -> set[str]:
    text = one.task[:_TASK_CHARS] + " " + one.task[-_TASK_CHARS:]
    return {*words_in(text), *(sign for sign in "+-*/×÷^<>=%$?" if sign in text)}


# fmt: off
INPUT = (
    Measure("prompt_overlap", "share", "take {} of its words from the prompt",
            lambda one: _copied(one.ending, one.task, in_pairs=False)),
    Measure("prompt_copying", "share", "copy {} of its word pairs from the prompt",
            lambda one: _copied(one.ending, one.task, in_pairs=True)),
    Measure("prompt_coverage", "share", "repeat {} of the prompt's words",
            lambda one: _covered(one.ending, one.task)),
    Measure("prompt_numbers", "count", "repeat {} number{s} from the prompt", _repeated_numbers),
    Measure("opens_with_prompt", "flag", "open its reply with a word or number from the prompt",
            _opens_with_task),
    Measure("tool_overlap", "share", "copy {} of its reply from tool output", _tool_overlap),
)
REFERENCE = (
    Measure("right_answer", "flag", "give the reference answer",
            _against_reference(answers.answer_is_right)),
    Measure("mentions_reference", "flag", "mention the reference answer",
            _against_reference(answers.mentions)),
    Measure("reference_coverage", "share", "use {} of the reference's words",
            lambda one: _covered(one.ending, one.outline.reference)),
)
TASK = (
    Measure("task_length", "count", "whose prompt has {} character{s}",
            lambda one: len(one.task) or None),
    Measure("task_numbers", "count", "whose prompt has {} number{s}",
            lambda one: len(_task_numbers(one))),
    Measure("task_largest_number", "number", "whose largest number is {}",
            lambda one: _largest(_task_numbers(one))),
    Measure("reference_length", "count", "whose reference has {} character{s}",
            lambda one: len(one.outline.reference or "") or None),
    Measure("reference_number", "number", "whose reference is {}",
            lambda one: _largest([r for r in map(str.encode, _reference(one)) if r.isdigit()])),
    Trait("reference", "whose reference is “{0}”", _reference),
    Trait("task_word", "whose prompt has “{0}”", _task_words),
)
"""These describe tasks, so their wording follows the word "tasks"."""
# fmt: on
