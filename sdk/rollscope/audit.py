"""What is amiss in how a run's rollouts are rewarded."""

from typing import Literal

from msgspec import Struct

from rollscope.model import Split

AuditLevel = Literal["warning", "note"]
AuditUnit = Literal["episode", "group"]


class AuditFinding(Struct, kw_only=True):
    rule: str
    """The rule's name, such as `no_signal`."""
    level: AuditLevel
    title: str
    count: int
    out_of: int
    """How many the rule could have counted."""
    unit: AuditUnit
    detail: str
    """What was seen in this run."""
    definition: str
    """What the rule counts, and when it reports."""
    where: list[str]
    """Selects exactly what was counted, from the run's episodes or groups as `unit` says."""


class Audit(Struct, kw_only=True):
    split: Split
    episodes: int
    groups: int
    findings: list[AuditFinding]
    """Warnings first."""
