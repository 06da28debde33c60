"""The reward audit's result: flaws in how a run's episodes are rewarded."""

from typing import Literal

from msgspec import Struct

from rollscope.model import Split

AuditLevel = Literal["warning", "note"]
AuditUnit = Literal["episode", "group"]


class AuditFinding(Struct, kw_only=True):
    """One flaw that the audit found, with the episodes or groups that show it."""

    rule: str
    """The rule's name, such as `no_signal`."""
    level: AuditLevel
    title: str
    count: int
    """How many episodes or groups the rule flagged."""
    out_of: int
    """How many the rule could have flagged."""
    unit: AuditUnit
    detail: str
    """What was seen in this run."""
    definition: str
    """What the rule counts, and when it reports."""
    where: list[str]
    """Conditions that select exactly the flagged episodes or groups, as `unit` says."""


class Audit(Struct, kw_only=True):
    """The reward audit of one split, with the number of episodes and groups checked."""

    split: Split
    episodes: int
    groups: int
    findings: list[AuditFinding]
    """Warnings first."""
