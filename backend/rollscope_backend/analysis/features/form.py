"""Features of the form of what the policy wrote."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import groupby, pairwise

from rollscope.model import POLICY_ROLE, Reasoning
from rollscope_backend.analysis.features.answers import count_answers, marked_answer
from rollscope_backend.analysis.features.kinds import Measure, Trait
from rollscope_backend.analysis.features.transcript import Transcript, words_in

_LIST_ITEM = re.compile(rb"\n *(?:[-*#]+|\d+[.)]) ")
_SHAPE = re.compile(r"(\d+)|([^\W\d]+)|\n|\S")
_SHAPE_CHARS = 80
_TEMPLATE_TOKENS = 12
_SCRIPT_BYTES = 600
_SCRIPT_SHARE = 0.1
_ANSWER_CHARS = 24


def _share_of(characters: str) -> Callable[[Transcript], float | None]:
    these = characters.encode()
    return lambda one: (
        1 - len(one.text.translate(None, these)) / len(one.text) if one.text else None
    )


def _repeated(items: list[str] | list[tuple[str, str]]) -> float | None:
    return 1 - len(set(items)) / len(items) if items else None


def _word_length(one: Transcript) -> float | None:
    return sum(map(len, one.ending)) / len(one.ending) if one.ending else None


def _reasoning(one: Transcript) -> int:
    own = (message for message in one.episode.messages if message.role == POLICY_ROLE)
    return sum(len(part.text) for m in own for part in m.parts if type(part) is Reasoning)


def _shape(text: str) -> list[str]:
    """Write each number as 9, and each run of words as `text`."""
    tokens = (
        "9" if m[1] else "text" if m[2] else m[0].replace("\n", "↵") for m in _SHAPE.finditer(text)
    )
    return [one for token, run in groupby(tokens) for one in ([token] if token == "text" else run)]


def _template(one: Transcript) -> Iterator[str]:
    is_short = 0 < len(one.reply) <= _SHAPE_CHARS
    if is_short and len(shape := _shape(one.reply)) <= _TEMPLATE_TOKENS:
        yield " ".join(shape)


def _opening(one: Transcript) -> set[str]:
    shape = _shape(one.reply[:_SHAPE_CHARS])
    return {" ".join(shape[:size]) for size in (1, 2, 3, 5) if len(shape) >= size}


def _closing(one: Transcript) -> set[str]:
    shape = _shape(one.reply[-_SHAPE_CHARS:])
    return {" ".join(shape[-size:]) for size in (1, 3) if len(shape) >= size}


def _answer(one: Transcript) -> Iterator[str]:
    if (answer := marked_answer(one.reply)) and len(answer) <= _ANSWER_CHARS:
        yield answer.lower()


def _scripts(one: Transcript) -> Iterator[str]:
    if not one.text.isascii():
        ends = one.text[:_SCRIPT_BYTES] + b" " + one.text[-_SCRIPT_BYTES:]
        text = Counter(ends.decode(errors="ignore"))
        scripts = Counter[str]()
        for character, count in text.items():
            if character.isalpha() and not character.isascii():
                scripts[unicodedata.name(character, "other").partition(" ")[0]] += count
            elif character >= "\U0001f300" or "\u2600" <= character <= "\u27bf":
                yield "emoji"
        for name, count in scripts.items():
            if name != "LATIN" and count >= _SCRIPT_SHARE * text.total():
                yield name if name == "CJK" else name.capitalize()


# fmt: off
FORM = (
    Measure("empty_reply", "flag", "give an empty reply", lambda one: not one.reply),
    Measure("lines", "count", "write {} line break{s}", lambda one: one.text.count(b"\n")),
    Measure("sentences", "count", "write {} full stop{s}", lambda one: one.text.count(b".")),
    Measure("list_items", "count", "write {} list item{s} or heading{s}",
            lambda one: len(_LIST_ITEM.findall(b"\n" + one.text))),
    Measure("reasoning", "count", "reason for {} character{s}", _reasoning),
    Measure("numbers", "count", "write {} number{s}", lambda one: len(one.numbers)),
    Measure("distinct_numbers", "count", "list {} different number{s}",
            lambda one: len(set(one.numbers))),
    Measure("number_length", "count", "write a number of {} digit{s}",
            lambda one: max(map(len, one.numbers), default=None)),
    Measure("answers", "count", "mark {} answer{s}", lambda one: count_answers(one.text)),
    Measure("digit_share", "share", "write text that is {} digits", _share_of(string.digits)),
    Measure("letter_share", "share", "write text that is {} Latin letters",
            _share_of(string.ascii_letters)),
    Measure("capital_share", "share", "write text that is {} capitals",
            _share_of(string.ascii_uppercase)),
    Measure("punctuation_share", "share", "write text that is {} punctuation",
            _share_of(string.punctuation)),
    Measure("space_share", "share", "write text that is {} white space",
            _share_of(string.whitespace)),
    Measure("word_length", "number", "use words of {} characters on average", _word_length),
    Measure("distinct_words", "count", "use {} different word{s}",
            lambda one: len(set(one.ending))),
    Measure("repeated_words", "share", "repeat {} of its words", lambda one: _repeated(one.ending)),
    Measure("repeated_pairs", "share", "repeat {} of its word pairs",
            lambda one: _repeated(list(pairwise(one.ending)))),
    Trait("template", "reply in the form “{0}”", _template),
    Trait("opening", "open its reply in the form “{0}”", _opening),
    Trait("closing", "end its reply in the form “{0}”", _closing),
    Trait("first_word", "open its reply with “{0}”",
          lambda one: words_in(one.reply[:_SHAPE_CHARS])[:1]),
    Trait("last_word", "end its reply with “{0}”",
          lambda one: words_in(one.reply[-_SHAPE_CHARS:])[-1:]),
    Trait("answer", "answer “{0}”", _answer),
    Trait("script", "write {0} characters", _scripts),
)
# fmt: on
