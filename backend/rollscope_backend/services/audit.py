"""Running the audit's rules on a run, and listing the rows that they flagged."""

from collections.abc import Iterator, Mapping

import numpy as np

from rollscope.audit import Audit, AuditFinding, AuditUnit
from rollscope.model import Split
from rollscope_backend.analysis.audit.context import AuditContext, RuleResult
from rollscope_backend.analysis.audit.rules import RULES
from rollscope_backend.analysis.splits import SPLITS, main_split, splits_of
from rollscope_backend.services.run_cache import Derived, RunCache, RunData
from rollscope_db.columns import Integers
from rollscope_db.queries.runs import RunRow

_RESULTS = Derived[RuleResult | None](keep=32)


def audit(cache: RunCache, run: RunRow, split: Split | None) -> Audit:
    data = cache.data(run)
    split = split or main_split(data.columns)
    context = _context(run, data, split)
    where = [f"split={split}"] if len(splits_of(data.columns)) > 1 else []
    findings = [
        AuditFinding(
            rule=name,
            level="warning" if found.is_warning else "note",
            title=found.title,
            count=int(found.flagged.sum()),
            out_of=int(found.eligible.sum()),
            unit=found.unit,
            detail=found.detail,
            definition=found.definition,
            where=[*where, f"audit={name}"],
        )
        for name in RULES
        if (found := _apply(name, data, context, split))
    ]
    return Audit(
        split=split,
        episodes=int(context.in_split.sum()),
        groups=int(context.groups_in_split.sum()),
        findings=sorted(findings, key=lambda one: one.level != "warning"),
        checks=[
            rule.check(context, split, _apply(name, data, context, split))
            for name, rule in RULES.items()
        ],
    )


class AuditedRows(Mapping[str, Integers]):
    """The episodes or groups behind each rule's findings. Only a rule that is asked for is run.

    A group stands for its episodes, and an episode for its group.
    """

    def __init__(self, run: RunRow, data: RunData, unit: AuditUnit) -> None:
        self._run, self._data, self._unit = run, data, unit

    def __getitem__(self, name: str) -> Integers:
        rows = [np.empty(0, np.int64)]
        for split in SPLITS:
            context = _context(self._run, self._data, split)
            if found := _apply(name, self._data, context, split):
                convert = context.count_by_group if found.unit == "episode" else context.members
                is_own = found.unit == self._unit
                rows.append(np.flatnonzero(found.flagged if is_own else convert(found.flagged)))
        return np.concatenate(rows)

    def __contains__(self, name: object) -> bool:
        return name in RULES

    def __iter__(self) -> Iterator[str]:
        return iter(RULES)

    def __len__(self) -> int:
        return len(RULES)


def _context(run: RunRow, data: RunData, split: Split) -> AuditContext:
    in_split = data.columns.labels["split"].equals(split)
    advantages = data.advantages(run.estimator)
    return AuditContext(
        data.columns, data.groups, in_split, advantages, run.estimator, run.components
    )


def _apply(name: str, data: RunData, context: AuditContext, split: Split) -> RuleResult | None:
    key = (name, split, context.estimator)
    return data.cached(_RESULTS).get(key, lambda: RULES[name].result(context, split))
