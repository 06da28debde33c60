"""What an import or a dry run found, as lines and as an exit status."""

from rollscope.imports import ImportReport
from rollscope.words import counted

_SKIPPED_SHOWN = 10


def exit_status(report: ImportReport) -> int:
    return 2 if not report.episodes else 1 if report.problem_count or report.error else 0


def findings(report: ImportReport) -> list[str]:
    lines = [str(problem) for problem in report.problems]
    if unlisted := report.problem_count - len(report.problems):
        lines.append(f"... and {counted(unlisted, 'more problem')}")
    shown = report.skipped[:_SKIPPED_SHOWN]
    lines += [f"Skipped {skipped.file}: {skipped.reason}" for skipped in shown]
    if unlisted := report.skipped_count - len(shown):
        lines.append(f"Skipped {counted(unlisted, 'more file')}")
    for found in report.formats:
        sizes = f"{counted(found.episodes, 'episode')} in {counted(found.files, 'file')}"
        lines.append(f"{found.title} ({found.name}): {sizes}")
        if found.episodes:
            lines += [f"  Groups: {rule}" for rule in found.grouping or ["none in the source"]]
    lines += report.notes
    return lines
