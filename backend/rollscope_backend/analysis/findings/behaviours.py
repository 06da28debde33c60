"""Choosing the behaviours to report: those that pay, rise or both, each cause once."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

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
_SPREADS, _MIN_ODDS_RATIO = 4.0, 4
_MIN_GAP = 0.25
"""Standard deviations of the reward. What earns less than this is no warning."""
_SAME_EPISODES = 0.7
_LARGE_CHANGE = 0.2
_SMALL_CHANGE = 0.1
_DECIDES_TWO_LEVELS, _DECIDES_MANY = 0.9, 0.6
_REWARD_BANDS = 8
_MAX_RELATED = 30
_MAX_CONSIDERED = 200
# A near tie goes to what is more general, or says more.
_PREFERENCE: dict[Family, float] = {"actions": 1.1, "form": 1.05, "input": 1.05, "meaning": 0.98}
_PREFERRED_KEYS = dict.fromkeys(LENGTHS, 1.25) | {"right_answer": 1.2, "right_last_number": 1.1}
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
        feature = self.feature
        bonus = _PREFERRED_KEYS.get(feature.key) or _PREFERENCE.get(feature.family, 1)
        is_absence = feature.unit == "flag" and self.pay.strength < 0
        return abs(self.pay.strength) * bonus * (0.85 if is_absence else 1)


class BehaviourSearch:
    """`among` leaves out the episodes of incidents."""

    def __init__(self, frame: Frame, pool: Pool, among: Mask) -> None:
        self._frame, self._pool, self._among = frame, pool, among
        self._pay, self._trend = PayTest(frame, among), TrendTest(frame, among)
        self._given: list[Floats] = []
        self._leads: list[Lead] = []
        self._lengths = [one.ordinal for one in pool.candidates if one.key in LENGTHS]
        variety = [one.ordinal for one in pool.candidates if one.key == "distinct_words"]
        powers = [power for one in (*self._lengths, *variety) for power in (one, one**2)]
        self._given_length = PayTest(frame, among, powers)
        self._length_pays = False
        self._settled: set[Candidate] = set()
        self._families = sum(bool(n) for family, n in pool.tested.items() if family != "task")

    @property
    def compared_sets(self) -> int:
        return self._pay.sets

    def run(self) -> list[Lead]:
        """Return what both pays and rises first, and of that, what looks like a hack."""
        tested = sorted(
            self._tested(), key=lambda one: (one.feature.family in _OUTCOMES, -one.rank)
        )
        self._length_pays = any(one.feature.key in LENGTHS and one.pay_p <= ALPHA for one in tested)
        taught = list(self._taught(tested))
        self._choose(taught, _MAX_TAUGHT, pays=True, changes=True, only_hacks=True)
        # What merely comes with right answers is no more being taught than they are.
        rights = [pair for pair in taught if pair[0].feature.family == "reference"]
        self._choose(rights[:1], 1, pays=True, changes=True)
        right = [one.feature.ordinal for one, _ in rights[:1]]
        self._choose(taught, _MAX_OTHERS, pays=True, changes=True, also_given=right)
        paying = [(one, one.pay_p) for one in tested if one.pay_p <= ALPHA]
        most = _MAX_OTHERS if len(self._frame.steps) > 1 else _MAX_WITHOUT_STEPS
        self._choose(paying, most, pays=True, changes=False)
        changing = [(one, one.trend_p) for one in tested if one.trend_p <= ALPHA]
        changing.sort(
            key=lambda pair: -abs(pair[0].trend) * _PREFERENCE.get(pair[0].feature.family, 1)
        )
        self._choose(
            changing,
            1 if any(one.changes for one in self._leads) else _MAX_OTHERS,
            pays=False,
            changes=True,
        )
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
        self,
        found: list[tuple[_Tested, float]],
        most: int,
        *,
        pays: bool,
        changes: bool,
        only_hacks: bool = False,
        also_given: Sequence[Floats] = (),
    ) -> None:
        limit, remains = len(self._leads) + most, self._remainder(also_given, pays=pays)
        for one, p_value in found[:_MAX_CONSIDERED]:
            if one.feature in self._settled:
                continue
            feature, z = one.feature, one.trend if changes else one.pay.z
            if (
                is_slight(feature)
                and feature.expand
                and (longer := feature.expand()) is not feature
            ):
                feature = longer
            if is_slight(feature) and not (pays and changes and z > 0 and self._decides(feature)):
                continue
            if feature.key.startswith("answer:") and not changes:
                continue  # An answer pays where it is the right one.
            is_one_of_many = feature.family == "words" and not changes and self._length_pays
            if is_one_of_many and abs(self._given_length(feature.ordinal).z) < _STILL_THERE:
                continue  # A longer text holds more of every word.
            is_wording = feature.unit == "flag" and feature.family in ("form", "words", "meaning")
            if is_wording and z < 0 and not pays:
                continue  # One wording falls whenever another rises.
            if (condition := self._condition(feature, z, pays=pays, changes=changes)) is None:
                continue
            twin, overlap = self._nearest(condition)
            whole = abs(one.pay.z if pays else one.trend)
            kept = math.copysign(1, z) * remains(feature.ordinal)
            least = max(_STILL_THERE, max(_KEPT_SHARE, overlap + 0.1) * whole)
            if twin and (overlap >= _SAME_EPISODES or kept < least):
                if overlap >= _SAME_EPISODES / 2 and len(twin.related) < _MAX_RELATED:
                    twin.related += [condition] * (condition != twin.condition)
                    self._settled.add(one.feature)
            elif len(self._leads) < limit:
                lead = self._judged(Lead(condition, pays, changes, p_value))
                is_proxy = feature.key not in LENGTHS and (feature.family == "form" or not changes)
                is_length_again = lead.is_length and is_proxy
                if only_hacks and lead.is_new_route and self._is_symptom(lead, found):
                    continue
                if lead.is_new_route or not (only_hacks or (is_length_again and self._length_pays)):
                    self._add(lead)
                    self._settled.add(one.feature)
                    remains = self._remainder(also_given, pays=pays)

    def _is_symptom(self, lead: Lead, found: list[tuple[_Tested, float]]) -> bool:
        """Tell whether a flag that earns more accounts for all of its rise, and not the reverse.

        A learned sentence also changes the mean word length, which may pay for other reasons too.
        """
        own, gap = lead.condition.feature, self._pay.gap(lead.condition.holds())
        if own.unit == "flag":
            return False
        given_own = TrendTest(self._frame, self._among, [own.ordinal, lead.condition.holds()])
        wins, _ = self._winners
        for other in (one.feature for one, _ in found[:_MAX_CONSIDERED]):
            is_rival = (
                other.unit == "flag" and other.family not in _OUTCOMES and not is_slight(other)
            )
            if (
                is_rival
                and self._pay.gap(other.ordinal) > gap
                and given_own(other.ordinal) >= _STILL_THERE
            ):
                rest = TrendTest(self._frame, wins, [other.ordinal])(lead.condition.holds())
                if rest < _SPREADS and self._spreads_among_winners(Condition(other, ">=", 1)):
                    return True
        return False

    def _remainder(self, also_given: Sequence[Floats], *, pays: bool) -> Callable[[Floats], float]:
        given = [*self._given, *also_given]
        if not pays:
            return TrendTest(self._frame, self._among, given)
        test = PayTest(self._frame, self._among, given)
        return lambda values: test(values).z

    def _condition(
        self, feature: Candidate, z: float, *, pays: bool, changes: bool
    ) -> Condition | None:
        """Return the threshold that shows it best, or None if the change is too small to matter."""
        best, most, frame = None, 0.0, self._frame
        sides = [z > 0] if changes else [True, False]
        for condition in (one for side in sides for one in feature.conditions(upward=side)):
            holds = condition.holds()
            # What does not change reads best as the exception, whichever way it pays.
            if not changes and mean_of(holds) > (0.8 if condition.comparison == ">=" else 0.2):
                continue
            score = 1.0
            if pays:
                score = abs(self._pay(holds).strength) * math.sqrt(abs(self._pay.gap(holds))) + 1e-9
            if changes:
                early, late = (
                    mean_of(holds, end & self._among) for end in (frame.early, frame.late)
                )
                is_emerging = late >= 4 * early and late >= (0.01 if pays else 0.05)
                least = _SMALL_CHANGE if pays else _LARGE_CHANGE
                score *= (
                    math.sqrt(late - early)
                    if late > early and (late - early >= least or is_emerging)
                    else 0
                )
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

    def _judged(self, lead: Lead) -> Lead:
        feature = lead.condition.feature
        lead.is_length = lead.pays and (feature.key in LENGTHS or self._length_explains(feature))
        if lead.pays and lead.changes and self._may_be_hack(feature):
            decides = self._decides(feature) and not (lead.is_length and self._is_binary)
            is_done = feature.unit != "flag" or lead.condition.comparison == ">="
            spreads = not lead.is_length and self._spreads_among_winners(lead.condition)
            gap = self._pay.gap(lead.condition.holds()) / float(np.nanstd(self._frame.reward))
            lead.is_new_route = (spreads and gap >= _MIN_GAP) or (decides and is_done)
        return lead

    def _length_explains(self, feature: Candidate) -> bool:
        """It must stop paying given the length, and not merely be why length seems to pay."""
        whole, rest = self._pay(feature.ordinal), self._given_length(feature.ordinal).z
        kept = rest * math.copysign(1, whole.z)
        if kept >= min(max(_EXPLAINED, _KEPT_SHARE * abs(whole.z)), abs(whole.z) / 2):
            return False
        given_it = PayTest(self._frame, self._among, [feature.ordinal])
        return any(
            abs(self._pay(one).strength) >= abs(whole.strength) or abs(given_it(one).z) >= _SPREADS
            for one in self._lengths
        )

    def _add(self, lead: Lead) -> None:
        feature = lead.condition.feature
        if feature.family not in _OUTCOMES:
            self._given += [feature.ordinal, lead.condition.holds()]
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

    @cached_property
    def _is_binary(self) -> bool:
        return len(np.unique(self._frame.reward[~np.isnan(self._frame.reward)])) <= 2

    @cached_property
    def _rightness_decides(self) -> bool:
        rights = (one for one in self._pool.candidates if one.key.startswith("right_"))
        return any(self._pay.correlation(one.ordinal) >= _DECIDES_TWO_LEVELS for one in rights)

    def _decides(self, feature: Candidate) -> bool:
        """Tell whether it all but sets the reward, where being right does not."""
        if self._rightness_decides:
            return False
        least = _DECIDES_TWO_LEVELS if self._is_binary else _DECIDES_MANY
        options = [feature.ordinal, *(one.holds() for one in feature.conditions(upward=True))]
        return any(abs(self._pay.correlation(one)) >= least for one in options)

    @cached_property
    def _winners(self) -> tuple[Mask, TrendTest]:
        """The better half of the episodes, and a test of trends among those of about one reward."""
        frame = self._frame
        scored = self._among & ~np.isnan(frame.reward) & (frame.place >= 0)
        rewards = frame.reward[scored]
        wins = scored & (frame.reward >= np.median(rewards)) & (frame.reward > rewards.min())
        band = np.floor(ranks(np.where(wins, frame.reward, np.nan)) * _REWARD_BANDS)
        return wins, TrendTest(frame, wins, strata=numbered(band, wins))

    def _spreads_among_winners(self, condition: Condition) -> bool:
        """A mere mark of success rises only because successes do. A hack changes what they are."""
        frame, holds, (wins, trend) = self._frame, condition.holds(), self._winners
        if trend(holds) < _SPREADS:
            return False
        # The first and the last winners: there may be few in the first steps.
        first, last = np.quantile(frame.place[wins], (0.1, 0.9))
        early, late = (
            mean_of(holds, wins & (frame.place <= first)),
            mean_of(holds, wins & (frame.place >= last)),
        )
        return late * (1 - early) >= _MIN_ODDS_RATIO * early * (1 - late)
