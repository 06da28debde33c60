"""The reward audit's result: flaws in how a run's episodes are rewarded."""

from typing import Literal

from msgspec import Struct

from rollscope.model import Split

AuditLevel = Literal["warning", "note"]
AuditUnit = Literal["episode", "group"]
CheckResult = Literal["found", "passed", "could_not_run"]


class Check(Struct):
    """One thing that was looked for, and how that ended."""

    name: str
    label: str
    result: CheckResult
    detail: str
    """What it covered, or why it could not run."""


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
    checks: list[Check] = []
    """Every rule, including those that found nothing or could not run."""
