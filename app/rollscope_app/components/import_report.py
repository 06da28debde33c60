"""What an import did, and the history of imports."""

from collections.abc import Sequence

from rollscope.imports import FormatReport, Import, SkippedFile
from rollscope.reading import Problem
from rollscope.text import counted
from rollscope_app import links
from rollscope_app.components.layout import notice, tile
from rollscope_app.components.tables import Column, lead, table
from rollscope_app.formatting import MISSING, ago
from rollscope_app.markup import Element, Node, el

_UNFINISHED = {
    "uploading": "The upload has not finished. If its page was closed, import the files again.",
    "interrupted": "This import stopped early. Import the files again: duplicates are skipped.",
    "undone": "This import was undone.",
}


def progress(job: Import) -> Element:
    read, total = job.report.bytes_read, job.report.bytes_total
    words = f"Reading: {counted(job.report.episodes, 'episode')} so far"
    if job.status == "queued" and job.report.error:
        return notice("This import is waiting. ", job.report.error, kind="bad")
    return el(
        "div.progress",
        el("progress", value=read if total else None, max=total or 1, aria_label="Reading"),
        el("p.muted", "Waiting in the queue" if job.status == "queued" else words),
    )


def report(job: Import) -> Node:
    found = job.report
    formats: list[Column[FormatReport]] = [
        Column("Format", lambda one: one.title, "word"),
        Column("Files", lambda one: f"{one.files:,}"),
        Column("Episodes", lambda one: f"{one.episodes:,}"),
        Column("Groups", lambda one: "; ".join(one.grouping) or "None in the source", "prose"),
    ]
    problems: list[Column[Problem]] = [
        Column("File", lambda one: one.file, "path"),
        Column("Line", lambda one: MISSING if one.line is None else f"{one.line:,}"),
        Column("Cause", lambda one: one.cause, "prose"),
    ]
    skipped: list[Column[SkippedFile]] = [
        Column("File", lambda one: one.file, "path"),
        Column("Reason", lambda one: one.reason, "prose"),
    ]
    return (
        notice(_UNFINISHED[job.status]) if job.status in _UNFINISHED else None,
        notice(found.error, kind="bad") if found.error and job.status != "undone" else None,
        el(
            "div.tiles",
            tile("New", f"{found.new:,}"),
            tile("Updated", f"{found.updated:,}") if found.updated else None,
            tile("Already imported", f"{found.existing:,}"),
            tile("Problems", f"{found.problem_count:,}"),
            tile("Files skipped", f"{found.skipped_count:,}"),
        ),
        table(formats, found.formats) if found.formats else None,
        (notice(note) for note in found.notes),
        _listing("Problems", table(problems, found.problems), found.problems, found.problem_count),
        _listing("Skipped", table(skipped, found.skipped), found.skipped, found.skipped_count),
    )


def history(jobs: Sequence[Import]) -> Node:
    columns: list[Column[Import]] = [
        Column("Files", lambda job: lead(links.importing(job.id), job.source or "Import"), "wide"),
        Column("Run", lambda job: job.run, "path"),
        Column("Status", _status, "word"),
        Column("New", lambda job: f"{job.report.new:,}"),
        Column("Already imported", lambda job: f"{job.report.existing:,}"),
        Column("Problems", lambda job: f"{job.report.problem_count:,}"),
        Column("When", lambda job: el("span.muted", ago(job.created_at)), "word"),
    ]
    return (el("h2", "Imports"), table(columns, jobs)) if jobs else None


def _status(job: Import) -> Element:
    has_error = job.status in ("failed", "interrupted") or (job.is_active and job.report.error)
    kind = "span.badge.warning" if has_error else "span"
    return el(kind, job.status.capitalize(), title=job.report.error)


def _listing(title: str, rows: Element, listed: Sequence[object], count: int) -> Node:
    if not count:
        return None
    more = f": the first {len(listed):,} of {count:,}" if count > len(listed) else ""
    return el("h2", title + more), rows
