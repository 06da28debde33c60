"""Discover: finds phrases in a sample, then counts them in the whole run."""

import math
from collections.abc import Sequence

import numpy as np
import re2
from msgspec.structs import asdict

from rollscope.behaviours import Behaviour, Discovery, Finding, FindingKind
from rollscope.model import Split
from rollscope_backend.analysis.phrases.expansion import find_phrases
from rollscope_backend.analysis.splits import main_split
from rollscope_backend.analysis.text_search import Search
from rollscope_backend.services.behaviours.discovery_sample import draw_sample
from rollscope_backend.services.behaviours.phrase_tracking import describe_behaviour
from rollscope_backend.services.run_cache import Derived, RunCache, RunData
from rollscope_db.blocks import Section
from rollscope_db.columns import NO_KEY, Columns, Mask
from rollscope_db.queries.blocks import blocks_holding
from rollscope_db.queries.runs import RunRow
from rollscope_db.store import Store

_DISCOVERIES = Derived[Discovery](keep=2)
_EXAMPLES = 3
_MIN_ODDS_RATIO = 1.25
_PATTERN_MEMORY = 256 << 20


def discover(cache: RunCache, run: RunRow, split: Split | None) -> Discovery:
    data = cache.data(run)
    chosen = split or main_split(data.columns)
    key = (chosen, run.estimator, run.name)
    return data.cached(_DISCOVERIES).get(key, lambda: _discover(cache, run, data, chosen))


def _discover(cache: RunCache, run: RunRow, data: RunData, split: Split) -> Discovery:
    in_split = data.columns.labels["split"].equals(split)
    if not in_split.any():
        return Discovery(0, 0, [])
    sample = draw_sample(cache.store, run.id, data, in_split)
    phrases = find_phrases(sample)
    masks = _count(cache.store, run.id, data.columns, [phrase.text for phrase in phrases])
    rewards = data.columns.numbers["reward"][in_split]
    reward_std = float(rewards[~np.isnan(rewards)].std()) if not np.isnan(rewards).all() else 0.0
    findings = []
    for phrase, found in zip(phrases, masks, strict=True):
        search = Search(phrase.text, regex=False, match_case=False, within="policy")
        exact = describe_behaviour(cache, run, data, search, split, found, in_split, _EXAMPLES)
        if kinds := [kind for kind in phrase.kinds if _is_confirmed(kind, exact)]:
            tasks = np.unique(data.columns.keys["task_key"][found & in_split])
            finding = Finding(
                **asdict(exact),
                phrase=phrase.text,
                kinds=kinds,
                strength=_strength(kinds, exact, reward_std),
                tasks=int((tasks != NO_KEY).sum()),
            )
            findings.append(finding)
    findings.sort(key=lambda finding: -finding.strength)
    return Discovery(int(in_split.sum()), len(sample.texts), findings)


def _is_confirmed(kind: FindingKind, exact: Behaviour) -> bool:
    """Keep a finding only if its raw figures agree with the length-adjusted ones."""
    if kind in ("rising", "falling"):
        less, more = exact.early_rate or 0, exact.late_rate or 0
        if kind == "falling":
            less, more = more, less
        return more * (1 - less) > _MIN_ODDS_RATIO * less * (1 - more)
    if exact.effect is None or exact.effect.low is None or exact.effect.high is None:
        return False
    return exact.effect.low > 0 if kind == "rewarded" else exact.effect.high < 0


def _strength(kinds: Sequence[FindingKind], exact: Behaviour, reward_std: float) -> float:
    """Rank by effect size. Ranking by significance would put common phrases first."""
    strength = 0.0
    if {"rising", "falling"} & set(kinds):
        early, late = (
            2 * math.asin(math.sqrt(r or 0)) for r in (exact.early_rate, exact.late_rate)
        )
        strength += abs(late - early)
    if {"rewarded", "penalised"} & set(kinds) and exact.effect:
        strength += min(abs(exact.effect.low or 0), abs(exact.effect.high or 0)) / reward_std
    return strength


def _count(store: Store, run_id: int, columns: Columns, phrases: Sequence[str]) -> list[Mask]:
    """Which episodes hold each phrase, as Track would find them, in one pass for all."""
    if not phrases:
        return []
    options = re2.Options()
    options.case_sensitive, options.literal, options.max_mem = False, True, _PATTERN_MEMORY
    patterns = re2.Set.SearchSet(options)
    for phrase in phrases:
        patterns.Add(phrase.encode())
    patterns.Compile()
    found = np.zeros((len(phrases), len(columns)), bool)
    for block, rows, slots in blocks_holding(store, run_id, columns, np.arange(len(columns))):
        text, bounds = block.section(Section.POLICY_TEXT), block.starts(Section.POLICY_TEXT)
        for row, slot in zip(rows, slots, strict=True):
            for index in patterns.Match(text[bounds[slot] : bounds[slot + 1]]) or ():
                found[index, row] = True
    return list(found)
