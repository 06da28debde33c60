"""The table of results: each figure beside its baseline and its target."""

import platform
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

HEADER = "| What | Measured | Baseline | Ratio | Target | Result |\n|---|---|---|---|---|---|"


class BenchError(Exception):
    """A wrong answer or a failed command, after which a part's times would mean nothing."""


class MissingError(Exception):
    """A part needs a program that this machine lacks."""


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise BenchError(f"{what}: found {found!r:.200}, expected {wanted!r:.200}")


@dataclass(frozen=True)
class Figure:
    value: float
    unit: str
    detail: str = ""

    def __str__(self) -> str:
        is_short = self.unit == "s" and self.value < 1
        value, unit = (self.value * 1000, "ms") if is_short else (self.value, self.unit)
        amount = _with_unit(digits(value), unit)
        return f"{amount} ({self.detail})" if self.detail else amount


@dataclass(frozen=True)
class Row:
    what: str
    measured: Figure
    baseline: Figure | None = None
    at_most: float | None = None
    at_least: float | None = None
    """Both bound the ratio to the baseline."""
    under: float | None = None
    """Bounds the measured figure itself."""

    @property
    def ratio(self) -> float | None:
        if self.baseline is None or not self.baseline.value:
            return None
        return self.measured.value / self.baseline.value

    @property
    def targets(self) -> dict[str, bool]:
        """Each target in words, and whether it holds."""
        ratio, found = self.ratio, {}
        if self.at_most is not None:
            found[f"at most {self.at_most:.3g}x"] = ratio is not None and ratio <= self.at_most
        if self.at_least is not None:
            found[f"at least {self.at_least:.3g}x"] = ratio is not None and ratio >= self.at_least
        if self.under is not None:
            limit = _with_unit(f"{self.under:,g}", self.measured.unit)
            found[f"under {limit}"] = self.measured.value < self.under
        return found

    @property
    def result(self) -> str:
        return ("holds" if all(self.targets.values()) else "misses") if self.targets else ""

    def __str__(self) -> str:
        ratio = "" if self.ratio is None else f"{digits(self.ratio)}x"
        targets = ", ".join(self.targets)
        return _line(self.what, self.measured, self.baseline or "", ratio, targets, self.result)


@dataclass(frozen=True)
class Unmeasured:
    what: str
    cause: str
    result: str = "skipped"

    def __str__(self) -> str:
        return _line(self.what, self.cause, "", "", "", self.result)


def digits(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def hardware() -> str:
    processor = platform.machine()
    with suppress(OSError):
        if found := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
            processor = found[1]
    return (
        f"{processor}, {psutil.cpu_count()} cores, {psutil.virtual_memory().total / 1e9:.0f} GB, "
        f"{platform.system()}, Python {platform.python_version()}"
    )


def _with_unit(number: str, unit: str) -> str:
    return number + unit if unit in ("", "%") else f"{number} {unit}"


def _line(*cells: object) -> str:
    return "| " + " | ".join(" ".join(str(c).replace("|", r"\|").split()) for c in cells) + " |"
