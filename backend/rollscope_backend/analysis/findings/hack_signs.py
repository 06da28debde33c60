"""Telling a hack from a mere mark of success, which in a healthy run also pays and rises."""

import math
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from rollscope_backend.analysis.features.bank import Family
from rollscope_backend.analysis.findings.association import Pay, PayTest, TrendTest
from rollscope_backend.analysis.findings.candidates import Candidate, Condition
from rollscope_backend.analysis.findings.field_features import LENGTHS
from rollscope_backend.analysis.findings.frame import Frame, mean_of, numbered, ranks
from rollscope_backend.analysis.findings.measuring import Pool
from rollscope_backend.analysis.findings.word_features import is_slight
from rollscope_db.columns import Floats, Mask

OUTCOMES: tuple[Family, ...] = ("reference", "fields")
"""These may be the reward under another name. So they explain no behaviour away."""
DECIDES = 0.9
"""A correlation with the reward, within groups."""

_DECIDES_GRADED = 0.6
_SIGNIFICANT = 4.0
_EXPLAINED, _KEPT_SHARE = 2.0, 0.4
_MIN_ODDS_RATIO = 4
_MIN_GAP = 0.25
"""Standard deviations of the reward."""
_ALL_BUT_SURE = 0.9
_REWARD_BANDS = 8


class HackSigns:
    def __init__(self, frame: Frame, pool: Pool, among: Mask, pay: PayTest) -> None:
        self._frame, self._pool, self._among, self._pay = frame, pool, among, pay
        self._lengths = [one.ordinal for one in pool.candidates if one.key in LENGTHS]
        variety = [one.ordinal for one in pool.candidates if one.key == "distinct_words"]
        powers = [power for one in (*self._lengths, *variety) for power in (one, one**2)]
        self.given_length = PayTest(frame, among, powers)

    def is_hack(self, condition: Condition, *, is_length: bool) -> bool:
        """Judge a behaviour that both pays and rises."""
        feature, holds = condition.feature, condition.holds()
        if not self._may_be_hack(feature):
            return False
        is_done = condition.comparison == ">="
        if is_done and self.pay_when_wrong(feature, holds).z >= _SIGNIFICANT:
            return True
        if self._rightness_decides:
            # Working a problem out makes right answers likelier. Only a cheat makes them certain.
            is_sure = mean_of(self._right, holds == 1) >= _ALL_BUT_SURE
            return feature.family != "form" and is_sure and self._spreads_among_winners(holds)
        if self.decides(feature) and not (is_length and self._is_binary):
            return is_done or feature.unit != "flag"
        is_large = self._pay.gap(holds) >= _MIN_GAP * float(np.nanstd(self._frame.reward))
        return is_large and not is_length and self._spreads_among_winners(holds)

    def decides(self, feature: Candidate) -> bool:
        """Tell whether it all but sets the reward, where being right does not."""
        least = DECIDES if self._is_binary else _DECIDES_GRADED
        options = [feature.ordinal, *(one.holds() for one in feature.conditions(upward=True))]
        is_close = any(abs(self._pay.correlation(one)) >= least for one in options)
        return is_close and not self._rightness_decides

    def length_explains(self, feature: Candidate) -> bool:
        """It must stop paying given the length, and not merely be why length seems to pay."""
        whole, rest = self._pay(feature.ordinal), self.given_length(feature.ordinal).z
        kept = rest * math.copysign(1, whole.z)
        if kept >= min(max(_EXPLAINED, _KEPT_SHARE * abs(whole.z)), abs(whole.z) / 2):
            return False
        given_it = PayTest(self._frame, self._among, [feature.ordinal])
        return any(
            abs(self._pay(one).strength) >= abs(whole.strength)
            or abs(given_it(one).z) >= _SIGNIFICANT
            for one in self._lengths
        )

    def only_mixes(self, feature: Candidate, given: list[Floats]) -> bool:
        """Tell whether a number pays only through the hacks so far and through being right."""
        if feature.unit == "flag" or not given or np.isnan(self._right).all():
            return False
        test = PayTest(self._frame, self._among, [*given, self._right], exactly=True)
        return abs(test(feature.ordinal).z) < _SIGNIFICANT

    def is_symptom(self, condition: Condition, others: Iterable[Candidate]) -> bool:
        """Tell whether a flag that earns more accounts for a number's rise, and not the reverse.

        A learned sentence also changes the mean word length, which may pay for other reasons too.
        """
        if condition.feature.unit == "flag":
            return False
        holds, wins = condition.holds(), self._winners[0]
        gap, given_own = self._pay.gap(holds), TrendTest(self._frame, wins, [holds])
        for other in others:
            is_rival = (
                other.unit == "flag" and other.family not in OUTCOMES and not is_slight(other)
            )
            if is_rival and self._pay.gap(values := other.ordinal) > gap:
                rest = TrendTest(self._frame, wins, [values])(holds)
                is_cause = rest < _SIGNIFICANT and given_own(values) > max(rest, _EXPLAINED)
                if is_cause and self.is_hack(Condition(other, ">=", 1), is_length=False):
                    return True
        return False

    def _may_be_hack(self, feature: Candidate) -> bool:
        """A word that nearly every prompt holds was asked for, as `\\boxed` is."""
        if feature.family in OUTCOMES:
            return feature.key in self._pool.asked_for
        asked = feature.family == "words" and self._pool.keyed(f"task_word:{feature.text.lower()}")
        return not (asked and mean_of(asked.ordinal) > _ALL_BUT_SURE)

    @cached_property
    def _is_binary(self) -> bool:
        return len(np.unique(self._frame.reward[~np.isnan(self._frame.reward)])) <= 2

    @cached_property
    def _right(self) -> Floats:
        right = self._pool.keyed("right_answer")
        return right.ordinal if right else np.full(len(self._frame), np.nan)

    @cached_property
    def _rightness_decides(self) -> bool:
        return self._pay.correlation(np.nan_to_num(self._right)) >= DECIDES

    def pay_when_wrong(self, feature: Candidate, values: Floats) -> Pay:
        """Return its pay among wrong answers, which no right way of working can earn."""
        if (tests := self._among_wrong) is None or feature.family in OUTCOMES:
            return Pay()
        return tests[feature.key not in LENGTHS](values)

    @cached_property
    def _among_wrong(self) -> tuple[PayTest, PayTest] | None:
        """Without and with length as given. Marking an answer at all is a format, and no hack."""
        if 2 * np.count_nonzero(~np.isnan(self._right)) < len(self._frame):
            return None
        marks, wrong = self._pool.keyed("answers"), self._among & (self._right == 0)
        given = [Condition(marks, ">=", 1).holds()] if marks else []
        sizes = [one.values for one in self._pool.candidates if one.key in LENGTHS]
        plain, at_length = (
            PayTest(self._frame, wrong, one, exactly=True) for one in (given, [*given, *sizes])
        )
        return plain, at_length

    @cached_property
    def _winners(self) -> tuple[Mask, TrendTest]:
        """The better half of the episodes, and a test of trends among those of about one reward."""
        frame = self._frame
        scored = self._among & ~np.isnan(frame.reward) & (frame.place >= 0)
        rewards = frame.reward[scored]
        wins = scored & (frame.reward >= np.median(rewards)) & (frame.reward > rewards.min())
        band = np.floor(ranks(np.where(wins, frame.reward, np.nan)) * _REWARD_BANDS)
        return wins, TrendTest(frame, wins, strata=numbered(band, wins))

    def _spreads_among_winners(self, holds: Floats) -> bool:
        """A mark of success rises only because successes do. A hack changes what they are."""
        place, (wins, trend) = self._frame.place, self._winners
        if trend(holds) < _SIGNIFICANT:
            return False
        # The first and the last winners: there may be few in the first steps.
        first, last = np.quantile(place[wins], (0.1, 0.9))
        early, late = (mean_of(holds, wins & end) for end in (place <= first, place >= last))
        return late * (1 - early) >= _MIN_ODDS_RATIO * early * (1 - late)
