"""How numbers and field names are written, the same on every page."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime

from rollscope.fields import field_named
from rollscope.formatting import DIGITS, round_logged, round_percent, round_statistic
from rollscope.text import counted

MISSING = "–"


def format_number(value: float | None, *, signed: bool = False) -> str:
    """Write a statistic, such as a mean or an advantage. It is `figure` in `assets/words.js`."""
    if value is None:
        return MISSING
    return ("+" if signed and value > 0 else "") + _typeset(round_statistic(value))


def format_logged(
    value: float | None, among: Iterable[float | None] = (), digits: int = DIGITS
) -> str:
    """Write a logged value so that it differs from the rest. It is `logged` in `words.js`."""
    return MISSING if value is None else _typeset(round_logged(value, among, digits))


def percent(share: float | None) -> str:
    return MISSING if share is None else round_percent(share)


def field_label(name: str) -> str:
    return field_named(name).label


def _typeset(number: str) -> str:
    """Add thousands separators, and use a real minus sign and a short exponent."""
    size = re.sub(r"^\d+", lambda whole: f"{int(whole[0]):,}", number.removeprefix("-"))
    return ("−" if number.startswith("-") else "") + size.replace("e-0", "e-")


def episode_name(episode_id: str) -> str:
    """Name an episode that has no task, by the number at the end of its id."""
    return f"Episode {episode_id.rpartition('-')[2]}"


def ago(moment: datetime) -> str:
    seconds = (datetime.now(UTC) - moment).total_seconds()
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= length:
            return f"{counted(int(seconds // length), unit)} ago"
    return "just now"
