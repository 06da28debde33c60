"""How numbers and field names are written, the same on every page."""

import re
from datetime import UTC, datetime

from rollscope.episodes import EpisodeSummary
from rollscope.groups import Signal
from rollscope.text import counted

MISSING = "–"

SIGNALS: dict[Signal, str] = {
    "mixed": "Mixed",
    "all_wrong": "All wrong",
    "all_right": "All right",
    "tied": "Tied",
    "single": "Single",
}

_FIELDS = {
    "train_step": "Training step",
    "chars": "Characters",
    "number": "Order of arrival",
    "signal": "Group signal",
    "mean": "Mean reward",
    "audit": "Audit finding",
    "metrics.fact_never_captured": "Answer never captured",
    "metrics.fact_lost": "Answer captured, then lost",
    "metrics.fact_kept_wrong": "Answer kept, answered wrongly",
    "metrics.fact_kept_right": "Answer kept, answered rightly",
    "metrics.fact_untraceable": "Answer cannot be traced",
    "metrics.fact_captured_at_chunk": "Captured at chunk",
    "metrics.fact_lost_at_chunk": "Lost at chunk",
}
_ABBREVIATION = 3
"""`kl` would look wrong as "Kl"."""
_SNAKE_CASE = re.compile(r"[a-z][a-z0-9]*(_[a-z0-9]+)*")


def figure(value: float | None, *, signed: bool = False) -> str:
    """Four significant digits. `assets/words.js` does the same."""
    if value is None:
        return MISSING
    size = abs(value)
    digits = f"{size:,.0f}" if 999.95 <= size < 1e12 else f"{size:.4g}".replace("e-0", "e-")
    return ("−" if value < 0 else "+" if signed and value > 0 else "") + digits


def percent(share: float | None) -> str:
    """Only none is 0% and only all is 100%."""
    if share is None:
        return MISSING
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{share * 100:.1f}".removesuffix(".0") + "%"


def in_words(name: str) -> str:
    """`token_limit` is "Token limit". A name of any other shape stays as its source wrote it."""
    return name.replace("_", " ").capitalize() if _SNAKE_CASE.fullmatch(name) else name


def field_label(name: str) -> str:
    if name in _FIELDS:
        return _FIELDS[name]
    if name.startswith("metrics.actions."):
        return f"{in_words(name.removeprefix('metrics.actions.'))} actions"
    short = name.removeprefix("metrics.")
    # A source's own `reward` or `success` need not agree with the field of that name.
    is_namesake = short != name and short.lower() in EpisodeSummary.__struct_fields__
    is_abbreviation = short != name and len(short) <= _ABBREVIATION
    return (short if is_abbreviation else in_words(short)) + (" (metric)" if is_namesake else "")


def episode_name(episode_id: str) -> str:
    """For one that has no task. An id is its run's key and its number."""
    return f"Episode {episode_id.rpartition('-')[2]}"


def ago(moment: datetime) -> str:
    seconds = (datetime.now(UTC) - moment).total_seconds()
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= length:
            return f"{counted(int(seconds // length), unit)} ago"
    return "just now"
