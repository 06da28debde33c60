"""Discover's list: the phrases that stood out in the sample, counted in the whole split."""

import math
from collections.abc import Sequence

import numpy as np
import re2
from msgspec import Struct
from msgspec.structs import asdict

from rollscope.behaviours import Behaviour, Discovery, Finding, FindingKind
from rollscope.model import Split
from rollscope_backend.analysis.phrases.expansion import Phrase
from rollscope_backend.analysis.phrases.tracking import tracked
from rollscope_backend.jobs.findings.run_state import RunState
from rollscope_db.blocks import Section
from rollscope_db.columns import NO_KEY, Mask
from rollscope_db.queries.blocks import blocks_holding

_EXAMPLES = 3
_MIN_ODDS_RATIO = 1.25
_PATTERN_MEMORY = 64 << 20


class StoredPhrases(Struct):
    discovery: Discovery
    examples: list[list[int]]
    """The episode numbers of each finding's examples, which are described when they are read."""


def counted_phrases(
    state: RunState, split: Split, phrases: Sequence[Phrase], sampled: int
) -> StoredPhrases:
    columns = state.columns
    in_split = columns.labels["split"].equals(split)
    rewards = columns.numbers["reward"][in_split]
    reward_std = float(rewards[~np.isnan(rewards)].std()) if not np.isnan(rewards).all() else 0.0
    found = []
    for phrase, has in zip(phrases, _count(state, in_split, phrases), strict=True):
        exact, earliest = tracked(columns, state.groups, state.advantages, split, has, in_split)
        if kinds := [kind for kind in phrase.kinds if _is_confirmed(kind, exact)]:
            tasks = np.unique(columns.keys["task_key"][earliest])
            finding = Finding(
                **asdict(exact),
                phrase=phrase.text,
                kinds=kinds,
                strength=_strength(kinds, exact, reward_std),
                tasks=int((tasks != NO_KEY).sum()),
            )
            found.append((finding, columns.keys["number"][earliest[:_EXAMPLES]].tolist()))
    found.sort(key=lambda pair: -pair[0].strength)
    discovery = Discovery(int(in_split.sum()), sampled, [finding for finding, _ in found])
    return StoredPhrases(discovery, [numbers for _, numbers in found])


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


def _count(state: RunState, in_split: Mask, phrases: Sequence[Phrase]) -> list[Mask]:
    """Which episodes hold each phrase, as Track would find them, in one pass for all."""
    if not phrases:
        return []
    options = re2.Options()
    options.case_sensitive, options.literal, options.max_mem = False, True, _PATTERN_MEMORY
    patterns = re2.Set.SearchSet(options)
    for phrase in phrases:
        patterns.Add(phrase.text.encode())
    patterns.Compile()
    found, rows = np.zeros((len(phrases), len(in_split)), bool), np.flatnonzero(in_split)
    for block, indexes, slots in blocks_holding(state.store, state.run.id, state.columns, rows):
        state.check()
        for row, text in zip(rows[indexes], block.pieces(Section.POLICY_TEXT, slots), strict=True):
            for index in patterns.Match(text) or ():
                found[index, row] = True
    return list(found)
