"""The reward audit's findings, on a run's overview."""

from rollscope.audit import Audit, AuditFinding
from rollscope.runs import Run
from rollscope.text import counted
from rollscope_app import links
from rollscope_app.markup import Element, el, link


def audit_panel(run: Run, audit: Audit) -> Element:
    findings = [_finding(run, one) for one in audit.findings]
    nothing = el("p", f"Nothing found in {counted(audit.episodes, 'episode')}.")
    limit = "The other rules found nothing." if findings else None
    if audit.split == "eval":
        limit = "Eval episodes are checked only for how they were scored and recorded."
    elif not audit.groups:
        limit = "Without groups, rankings and advantages cannot be checked."
    return el(
        "section.audit",
        el("h2", "Reward audit"),
        el("ul", findings) if findings else nothing,
        el("p.muted", limit) if limit else None,
        aria_label="Reward audit",
    )


def _finding(run: Run, one: AuditFinding) -> Element:
    if one.unit == "group":
        href = links.groups(run.id, *one.where)
    else:
        # By task, so that equal outputs sit near each other.
        sort = "task" if one.rule == "inconsistent_reward" else None
        href = links.episodes(run.id, *one.where, sort=sort)
    return el(
        "li",
        el("span.badge.warning" if one.level == "warning" else "span.badge", one.level.title()),
        el(
            "details",
            el("summary", one.title),
            el("p", one.detail),
            el("p.muted", "Rule ", el("code", one.rule), ": ", one.definition),
        ),
        link(href, f"{one.count:,} of {counted(one.out_of, one.unit)}"),
    )
