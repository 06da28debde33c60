"""Whether a text ends by repeating itself. It runs on every episode, so the usual answer is cheap:
one search for an earlier copy of the text's last characters."""

import re
from dataclasses import dataclass

_WINDOW = 100_000
_PROBE = 48
_SHORTEST_BYTES = 400
"""In UTF-8, because a CJK character says about as much as three letters."""
_LONG_PERIOD = 200
_REPEATS, _LONG_REPEATS = 4, 3
# Zero matrices, rulers and empty tables repeat for a reason, so they must go on for far longer.
_FILLER_CHARS, _FILLER_REPEATS = 4000, 100
_SPECIAL_TOKEN = re.compile(r"(?:<[|\uff5c][^<>]{1,40}[|\uff5c]>|</s>|<pad>|<eos>|<end_of_turn>)\Z")
_LONGEST_TOKEN = 44
_WORD = re.compile(r"[^\W\d_]")


@dataclass(frozen=True)
class Loop:
    period: int
    """The length of what is repeated, in characters."""
    repeats: int


def find_loop(text: str) -> Loop | None:
    """The exact repetition that the text ends in. Its last copy may be cut off anywhere."""
    if len(text) < _SHORTEST_BYTES // 4:
        return None
    text = text[-_WINDOW:]
    if text[-1] in ">\ufffd":
        text = _without_padding(text)
    end, probe = len(text), _PROBE
    while probe < end and (start := text.rfind(text[-probe:], 0, end - 1)) >= 0:
        period = end - probe - start
        span = period + _common_ending(text, period, probe)
        if _is_loop(text[-period:], span):
            return Loop(period, span // period)
        # What repeats may be a detail of a longer period, which a longer probe will find.
        probe = max(span - period + 1, probe + probe // 4)
    return None


def _without_padding(text: str) -> str:
    """Less its end and padding tokens, and the half character that a cut between tokens leaves."""
    end = len(text)
    while token := _SPECIAL_TOKEN.search(text, max(end - _LONGEST_TOKEN, 0), end):
        end = token.start()
    return text[:end].rstrip("\ufffd")


def _common_ending(text: str, period: int, known: int) -> int:
    """How many of the last characters equal those `period` before them: `known` or more."""
    end = len(text) - period
    low, high = known, end
    while low < high:
        middle = (low + high + 1) // 2
        if text.endswith(text[end - middle : end]):
            low = middle
        else:
            high = middle - 1
    return low


def _is_loop(unit: str, span: int) -> bool:
    repeats = span // len(unit)
    if repeats < (_LONG_REPEATS if len(unit) >= _LONG_PERIOD else _REPEATS):
        return False
    if not _WORD.search(unit) or _is_table(unit):
        return span >= _FILLER_CHARS and repeats >= _FILLER_REPEATS
    return len(unit.encode("utf-8", "surrogatepass")) * span >= _SHORTEST_BYTES * len(unit)


def _is_table(unit: str) -> bool:
    # The unit starts anywhere in a row, so its first line is joined to its last.
    head, newline, rest = unit.partition("\n")
    rows = [row for row in (rest + head).split("\n") if _WORD.search(row)]
    return bool(newline) and all(map(_is_row, rows))


def _is_row(line: str) -> bool:
    is_csv = line.count(",") >= 2 and ", " not in line
    return is_csv or line.count("|") >= 2 or "\t" in line.strip() or " & " in line or "<td" in line
