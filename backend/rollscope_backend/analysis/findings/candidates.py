"""A feature with its values in the sample, and a condition on it, in words and as a filter."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from rollscope.columns import Scan
from rollscope.fields import FEATURE
from rollscope_backend.analysis.features.bank import Family
from rollscope_backend.analysis.features.kinds import Unit
from rollscope_backend.analysis.findings.frame import ranks
from rollscope_backend.ids import key_of
from rollscope_db.columns import Floats

_CUTS = (0.03, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97)
_EVERY_COUNT = 16
_NAME_CHARS = 40
_QUOTED_CHARS = 90


def quoted(text: str) -> str:
    """Fit a user's text into a one-line sentence."""
    line = " ".join(text.replace("\n", " ↵ ").split())
    return line if len(line) <= _QUOTED_CHARS else f"{line[: _QUOTED_CHARS - 1]}…"


@dataclass(eq=False)
class Candidate:
    key: str
    family: Family
    unit: Unit
    wording: str
    """A verb phrase. Unless it is a flag's, `{}` stands for the amount."""
    values: Floats
    """For each episode of the sample, or NaN where it is unknown."""
    scan: Scan | None = None
    """What fills its column. None for a field that the run has, which `key` then names."""
    whole: Callable[[], Floats] | None = None
    """Returns its values for all the run's episodes, where no scan computes them."""
    choice: str | None = None
    """The value that it stands for, of a field that is a category."""
    text: str = ""
    """What to look for in an episode, to quote it."""
    expand: "Callable[[], Candidate] | None" = field(default=None, repr=False)
    """For a word, returns the phrase that it is nearly always part of."""

    @property
    def ordinal(self) -> Floats:
        return self.values.astype(np.float64) if self.unit == "flag" else self._ranks

    @cached_property
    def _ranks(self) -> Floats:
        return ranks(self.values)

    @property
    def name(self) -> str:
        """Its name as a column. The same key always gives the same name."""
        words = "_".join(re.findall(r"[a-z0-9]+", self.key.lower()))[:_NAME_CHARS].strip("_")
        kind, _, text = self.key.partition(":")
        if kind == "says":  # Spaces are usual here, so it is underscores that need the hash.
            text = text.replace("_", "?").replace(" ", "_")
        is_whole = words == (f"{kind}_{text}" if text else kind)
        return words if is_whole else f"{words}_{key_of(self.key) % 16**4:04x}"

    @property
    def field(self) -> str:
        return FEATURE + self.name if self.scan else self.key.removesuffix(f"={self.choice}")

    def conditions(self, *, upward: bool) -> list["Condition"]:
        """Return the ways to say that it is high, or low: at round values across its range."""
        if self.unit == "flag":
            return [Condition(self, ">=", 1) if upward else Condition(self, "<=", 0)]
        distinct = np.unique(known := self.values[~np.isnan(self.values)])
        if len(distinct) > _EVERY_COUNT:
            distinct = np.quantile(known, _CUTS, method="nearest")
        is_few = self.unit == "count" and len(known) and known.max() < 100
        limits = sorted({float(one if is_few else f"{one:.2g}") for one in distinct.tolist()})
        if upward:
            return [Condition(self, ">=", limit) for limit in limits if limit > known.min()]
        return [Condition(self, "<=", limit) for limit in limits if limit < known.max()]


@dataclass(frozen=True)
class Condition:
    feature: Candidate
    comparison: Literal[">=", "<="]
    limit: float

    def holds(self, values: Floats | None = None) -> Floats:
        """Return 1, 0 or NaN for each of the values, which default to the sample's."""
        values = self.feature.values if values is None else values
        meets = values >= self.limit if self.comparison == ">=" else values <= self.limit
        return np.where(np.isnan(values), np.nan, meets)

    @property
    def test(self) -> str:
        """The comparison, as it follows a field's name in a filter."""
        is_high = self.comparison == ">="
        if self.feature.choice is not None:
            return f"{'=' if is_high else '!='}{self.feature.choice}"
        if self.feature.unit == "flag":
            return "=true" if is_high else "=false"
        return f"{self.comparison}{self.limit:.15g}"

    @property
    def column(self) -> str | None:
        """The name of the flag column that it is kept as. None for a field that the run has."""
        if self.feature.scan is None or self.feature.unit == "flag":
            return self.feature.name if self.feature.scan else None
        side = "at_least" if self.comparison == ">=" else "at_most"
        return f"{self.feature.name}_{side}_{self.limit:.15g}".replace("+", "")

    @property
    def where(self) -> str:
        return self.feature.field + self.test

    @property
    def phrase(self) -> str:
        """The feature's wording, with the amount put in."""
        unit, limit = self.feature.unit, self.limit
        if unit == "flag":
            return self.feature.wording
        number = f"{100 * limit:.3g}%" if unit == "share" else f"{limit:,.15g}"
        amount = f"{number} or more" if self.comparison == ">=" else f"at most {number}"
        if self.comparison == "<=" and limit == 0 and unit != "number":
            amount = "no" if unit == "count" else number
        if (
            self.comparison == ">="
            and limit == 1
            and unit == "share"
            and self.feature.family != "actions"
        ):
            amount = number
        plural = "" if self.comparison == "<=" and math.isclose(limit, 1) else "s"
        words = self.feature.wording.replace("{s}", plural).replace("{}", amount)
        return words.replace(" no different ", " no ")

    @property
    def does(self) -> str:
        """What the policy does, as in "lists 4 or more numbers"."""
        if self.feature.unit == "flag" and self.comparison == "<=":
            return f"does not {self.phrase}"
        verb, _, rest = self.phrase.partition(" ")
        irregular = {"have": "has", "copy": "copies", "reply": "replies"}
        return f"{irregular.get(verb, verb + 's')} {rest}"
