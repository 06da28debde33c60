"""Printing a follower's events."""

import time

from rollscope.imports import Import, ImportReport
from rollscope_cli.import_report import problem_lines
from rollscope_cli.terminal import print_json, say


class WatchOutput:
    """Implements `WatchEvents`."""

    def __init__(self, *, as_json: bool) -> None:
        self._as_json = as_json
        self._said: set[str] = set()

    def message(self, text: str) -> None:
        say(text)

    def message_once(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            say(text)

    def problems(self, new: ImportReport) -> None:
        if lines := problem_lines(new) + new.notes:
            say("\n".join(lines))

    def imported(self, before: Import | None, now: Import) -> None:
        report, earlier = now.report, before.report if before else ImportReport()
        for found in report.formats:
            for rule in found.grouping:
                self.message_once(f"{found.title} ({found.name}). Groups: {rule}")
        new, updated = report.new - earlier.new, report.updated - earlier.updated
        superseded = report.superseded - earlier.superseded
        undo = f"To undo: rollscope undo {now.id}"
        if report.episodes and (max(new, updated, superseded) > 0 or undo not in self._said):
            revised = f", {updated:,} updated" if updated > 0 else ""
            revised += f", {superseded:,} superseded" if superseded > 0 else ""
            counts = f"{max(new, 0):,} new{revised}, {report.episodes - report.superseded:,} in all"
            say(f'{time.strftime("%H:%M:%S")} Run "{now.run}": {counts}.')
            self.message_once(undo)
            if self._as_json:
                print_json([now])
