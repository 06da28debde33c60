"""How numbers and field names are written, the same on every page."""

from datetime import UTC, datetime

from rollscope.groups import Signal
from rollscope.words import counted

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
}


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


def field_label(name: str) -> str:
    """A metric keeps the name that its source gave it."""
    if name.startswith("metrics."):
        return name.removeprefix("metrics.")
    return _FIELDS.get(name) or name.replace("_", " ").capitalize()


def ago(moment: datetime) -> str:
    seconds = (datetime.now(UTC) - moment).total_seconds()
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= length:
            return f"{counted(int(seconds // length), unit)} ago"
    return "just now"
