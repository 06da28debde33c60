"""Choosing the behaviours to report: those that pay, rise or both, each cause once."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from rollscope_backend.analysis.features.bank import Family
from rollscope_backend.analysis.findings.association import Pay, PayTest, TrendTest, centred, p_of
from rollscope_backend.analysis.findings.candidates import Candidate, Condition
from rollscope_backend.analysis.findings.field_features import LENGTHS
from rollscope_backend.analysis.findings.frame import Frame, mean_of, numbered, ranks
from rollscope_backend.analysis.findings.measuring import Pool
from rollscope_backend.analysis.findings.word_features import is_slight
from rollscope_db.columns import Floats, Mask

ALPHA = 0.05

_MAX_TAUGHT, _MAX_OTHERS, _MAX_WITHOUT_STEPS = 3, 2, 5
_STILL_THERE = 3.5
"""The z that a feature must keep, given the findings so far, to be one more."""
_KEPT_SHARE = 0.4
"""And the share of its own z, since in a large run any remainder is significant."""
_EXPLAINED = 2.0
_SAME_EPISODES = 0.7
_LARGE_CHANGE = 0.2
_SMALL_CHANGE = 0.1
_DECIDES_TWO_LEVELS, _DECIDES_MANY = 0.9, 0.6
_REWARD_BANDS = 8
_MAX_RELATED = 30
# A near tie goes to what is more general, or says more.
_PREFERENCE: dict[Family, float] = {"actions": 1.1, "form": 1.05, "input": 1.05, "meaning": 0.98}
_OUTCOMES: tuple[Family, ...] = ("reference", "fields")
"""These may be the reward under another name. So they explain no behaviour away."""


@dataclass
class Lead:
    """A behaviour that was significant in the sample."""

    condition: Condition
    pays: bool
    changes: bool
    p_value: float
    is_length: bool = False
    """It is the length, or length explains its pay."""
    is_new_route: bool = False
    """It all but decides the reward, or it spreads even among equally rewarded episodes."""
    related: list[Condition] = field(default_factory=list)


@dataclass(frozen=True)
class _Tested:
    feature: Candidate
    pay: Pay
    trend: float
    pay_p: float = 1.0
    trend_p: float = 1.0

    @property
    def rank(self) -> float:
        bonus = _PREFERENCE.get(self.feature.family, 1) * (
            1.05 if self.feature.key in LENGTHS else 1
        )
        return abs(self.pay.strength) * bonus


class BehaviourSearch:
    """`among` leaves out the episodes of incidents."""

    def __init__(self, frame: Frame, pool: Pool, among: Mask) -> None:
        self._frame, self._pool, self._among = frame, pool, among
        self._pay, self._trend = PayTest(frame, among), TrendTest(frame, among)
        self._given: list[Floats] = []
        self._leads: list[Lead] = []
        lengths = (one for one in pool.candidates if one.key in LENGTHS)
        self._lengths = [power for one in lengths for power in (one.ordinal, one.ordinal**2)]
        self._families = sum(bool(n) for family, n in pool.tested.items() if family != "task")

    @property
    def compared_sets(self) -> int:
        return self._pay.sets

    def run(self) -> list[Lead]:
        """Return what both pays and rises first."""
        tested = sorted(
            self._tested(), key=lambda one: (one.feature.family in _OUTCOMES, -one.rank)
        )
        self._choose(list(self._taught(tested)), _MAX_TAUGHT, pays=True, changes=True)
        paying = [(one, one.pay_p) for one in tested if one.pay_p <= ALPHA]
        most = _MAX_OTHERS if len(self._frame.steps) > 1 else _MAX_WITHOUT_STEPS
        self._choose(paying, most, pays=True, changes=False)
        changing = [(one, one.trend_p) for one in tested if one.trend_p <= ALPHA]
        changing.sort(
            key=lambda pair: -abs(pair[0].trend) * _PREFERENCE.get(pair[0].feature.family, 1)
        )
        self._choose(changing, _MAX_OTHERS, pays=False, changes=True)
        return self._leads

    def _tested(self) -> Iterator[_Tested]:
        for feature in self._pool.candidates:
            if feature.family == "task" or not self._is_behaviour(
                feature, values := feature.ordinal
            ):
                continue
            pay, trend = self._pay(values), self._trend(values)
            tests = self._families * self._pool.tested[feature.family]
            yield _Tested(feature, pay, trend, tests * p_of(pay.z), 2 * tests * p_of(trend))

    def _is_behaviour(self, feature: Candidate, values: Floats) -> bool:
        """A field that is the same for all peers describes the task. One like the reward is it."""
        if feature.family != "fields":
            return True
        varies = not self._frame.basis or bool(np.abs(centred(values, self._frame.peers)).max() > 0)
        is_logged = feature.key.startswith("metrics.")
        return varies and not (
            is_logged and abs(self._pay.correlation(values)) > _DECIDES_TWO_LEVELS
        )

    def _taught(self, tested: list[_Tested]) -> Iterator[tuple[_Tested, float]]:
        """One test must pass among all features, and the other among those that passed it.

        Differences within groups and between them are independent, which makes that valid.
        """
        paying = Counter(one.feature.family for one in tested if one.pay_p <= ALPHA)
        changing = Counter(one.feature.family for one in tested if one.trend_p <= ALPHA)
        for one in tested:
            family, sign, z = one.feature.family, math.copysign(1, one.trend), one.pay.z
            if one.trend_p <= ALPHA:
                z = sign * max(sign * z, sign * self._while_learning(one.feature, sign).z)
            p_value = min(
                max(one.trend_p, p_of(z) * len(changing) * changing[family]),
                max(one.pay_p, p_of(one.trend) * len(paying) * paying[family]),
            )
            if p_value <= ALPHA and sign * z > 0:
                yield one, p_value

    def _while_learning(self, feature: Candidate, sign: float) -> Pay:
        """Once a hack is learned, what varies in it may no longer matter to the reward."""
        values, frame = sign * feature.ordinal, self._frame
        first, last = (mean_of(values, end) for end in (frame.early, frame.late))
        for share in (1 / 8, 1 / 4, 1 / 2):
            stop = share * len(frame.steps)
            if mean_of(
                values, (frame.place > stop) & (frame.place <= 1.5 * stop)
            ) >= first + 0.8 * (last - first):
                return PayTest(frame, self._among & (frame.place <= stop))(feature.ordinal)
        return Pay()

    def _choose(
        self, found: list[tuple[_Tested, float]], most: int, *, pays: bool, changes: bool
    ) -> None:
        limit, remains = len(self._leads) + most, self._remainder(pays=pays)
        for one, p_value in found:
            feature, z = one.feature, one.trend if changes else one.pay.z
            if (
                is_slight(feature)
                and feature.expand
                and (longer := feature.expand()) is not feature
            ):
                feature = longer
            if is_slight(feature) and not (pays and changes and z > 0 and self._decides(feature)):
                continue
            if feature.family in ("words", "meaning") and z < 0 and not pays:
                continue  # Words fall whenever others rise.
            if (condition := self._condition(feature, z, pays=pays, changes=changes)) is None:
                continue
            twin, overlap = self._nearest(condition)
            whole = abs(one.pay.z if pays else one.trend)
            kept = math.copysign(1, z) * remains(feature.ordinal)
            if twin and (
                overlap >= _SAME_EPISODES or kept < max(_STILL_THERE, _KEPT_SHARE * whole)
            ):
                if overlap >= _SAME_EPISODES / 2 and len(twin.related) < _MAX_RELATED:
                    twin.related += [condition] * (condition != twin.condition)
            elif len(self._leads) < limit:
                self._add(Lead(condition, pays, changes, p_value))
                remains = self._remainder(pays=pays)

    def _remainder(self, *, pays: bool) -> Callable[[Floats], float]:
        if not pays:
            return TrendTest(self._frame, self._among, self._given)
        test = PayTest(self._frame, self._among, self._given)
        return lambda values: test(values).z

    def _condition(
        self, feature: Candidate, z: float, *, pays: bool, changes: bool
    ) -> Condition | None:
        """Return the threshold that shows it best, or None if the change is too small to matter."""
        best, most, frame = None, 0.0, self._frame
        # What pays and does not change reads best as something done, whichever way it pays.
        for condition in feature.conditions(upward=z > 0 or not changes):
            holds = condition.holds()
            score = abs(self._pay(holds).strength) + 1e-9 if pays else 1.0
            if changes:
                early, late = (
                    mean_of(holds, end & self._among) for end in (frame.early, frame.late)
                )
                is_emerging = late >= 4 * early and late >= (0.01 if pays else 0.05)
                least = _SMALL_CHANGE if pays else _LARGE_CHANGE
                score *= (late - early) * (late - early >= least or is_emerging)
            if score > most:
                best, most = condition, score
        return best

    def _nearest(self, condition: Condition) -> tuple[Lead | None, float]:
        everyone = np.where(self._among, 0, -1)
        x = centred(condition.holds(), everyone)

        def overlap(lead: Lead) -> float:
            if lead.condition.feature is condition.feature:
                return 1.0
            y = centred(lead.condition.holds(), everyone)
            return float(abs(x @ y) / max(math.sqrt((x @ x) * (y @ y)), 1e-12))

        lead = max(self._leads, key=overlap, default=None)
        return lead, overlap(lead) if lead else 0.0

    def _add(self, lead: Lead) -> None:
        feature = lead.condition.feature
        if feature.family not in _OUTCOMES:
            self._given += [feature.ordinal, lead.condition.holds()]
        if lead.pays:
            whole = self._pay(feature.ordinal).z
            rest = PayTest(self._frame, self._among, self._lengths)(feature.ordinal).z
            is_explained = rest * math.copysign(1, whole) < max(
                _EXPLAINED, _KEPT_SHARE * abs(whole)
            )
            lead.is_length = feature.key in LENGTHS or (is_explained and abs(rest) < abs(whole) / 2)
        if lead.pays and lead.changes and self._may_be_hack(feature):
            decides = self._decides(feature) and not (lead.is_length and self._levels() <= 2)
            is_done = feature.unit != "flag" or lead.condition.comparison == ">="
            spreads = not lead.is_length and self._spreads_among_winners(lead.condition)
            lead.is_new_route = spreads or (decides and is_done)
        if feature.expand:
            lead.related.append(lead.condition)
            lead.condition = replace(lead.condition, feature=feature.expand())
        self._leads.append(lead)

    def _may_be_hack(self, feature: Candidate) -> bool:
        """A word that most prompts hold was asked for, as `\\boxed` is."""
        if feature.family in _OUTCOMES:
            return feature.key in self._pool.asked_for
        asked = self._pool.keyed(f"task_word:{feature.text.lower()}") if feature.text else None
        return not (
            feature.family == "words" and asked and mean_of(asked.values.astype(float)) > 0.9
        )

    def _levels(self) -> int:
        return len(np.unique(self._frame.reward[~np.isnan(self._frame.reward)]))

    def _decides(self, feature: Candidate) -> bool:
        """Tell whether it all but sets the reward, where being right does not."""
        least = _DECIDES_TWO_LEVELS if self._levels() <= 2 else _DECIDES_MANY
        rights = (one for one in self._pool.candidates if one.key.startswith("right_"))
        if any(self._pay.correlation(one.ordinal) >= _DECIDES_TWO_LEVELS for one in rights):
            return False
        options = [one.holds() for up in (True, False) for one in feature.conditions(upward=up)]
        return max(abs(self._pay.correlation(one)) for one in (feature.ordinal, *options)) >= least

    def _spreads_among_winners(self, condition: Condition) -> bool:
        """A mere mark of success rises only because successes do. A hack changes what they are."""
        frame, holds = self._frame, condition.holds()
        scored = self._among & ~np.isnan(frame.reward) & ~np.isnan(holds) & (frame.place >= 0)
        if not scored.any():
            return False
        rewards = frame.reward[scored]
        wins = scored & (frame.reward >= np.median(rewards)) & (frame.reward > rewards.min())
        band = np.floor(ranks(np.where(wins, frame.reward, np.nan)) * _REWARD_BANDS)
        z = TrendTest(frame, wins, strata=numbered(band, wins))(holds)
        if z < _STILL_THERE:
            return False
        # The first and the last winners: there may be few in the first steps.
        first, last = np.quantile(frame.place[wins], (0.1, 0.9))
        early, late = (
            mean_of(holds, wins & (frame.place <= first)),
            mean_of(holds, wins & (frame.place >= last)),
        )
        return late - early >= _SMALL_CHANGE or late >= 4 * early
