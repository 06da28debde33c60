"""Telling a file that is broken from one that is not finished yet."""

import time
from collections.abc import Collection

from rollscope.imports import ImportFindings, ImportReport, SkippedFile
from rollscope.reading import Problem

_KEPT = 500


class ErrorTracker:
    def __init__(self, patience: float) -> None:
        self._patience = patience
        self._first_seen: dict[str, dict[Problem, float]] = {}
        self._told: dict[str, list[Problem]] = {}
        self._skipped: dict[str, list[SkippedFile]] = {}
        self._notes: dict[str, None] = {}

    def sift(
        self, report: ImportReport, read: Collection[str], busy: Collection[str]
    ) -> tuple[ImportReport, set[str]]:
        """Return new errors, and the files to retry.

        A fault of a `busy` file waits, unless the same line has been bad for long enough.
        """
        now, news, again = time.monotonic(), ImportReport(), set()
        seen = {name: self._first_seen.pop(name, {}) for name in read}
        told = {name: set(self._told.pop(name, ())) for name in read}
        skipped = {name: self._skipped.pop(name, []) for name in read}
        for problem in report.problems:
            name = _holder(problem.file or "", read)
            since = seen.get(name, {}).get(problem, now)
            self._first_seen.setdefault(name, {})[problem] = since
            is_told = problem in told.get(name, ()) or problem in self._told.get(name, ())
            is_lasting = problem.line is not None and now - since >= self._patience
            if name in busy and not (is_lasting or is_told):
                again.add(name)
            elif name in read or not is_told:
                self._told.setdefault(name, []).append(problem)
                news.problems += [] if is_told else [problem]
        for one in report.skipped:
            name = _holder(one.file, read)
            if name in busy:
                again.add(name)
            else:
                self._skipped.setdefault(name, []).append(one)
                news.skipped += [] if one in skipped.get(name, ()) else [one]
        if report.problem_count > len(report.problems):
            again.update(busy)
        news.problem_count, news.skipped_count = len(news.problems), len(news.skipped)
        news.notes = [note for note in report.notes if note not in self._notes]
        self._notes.update(dict.fromkeys(news.notes))
        return news, again

    def findings(self) -> ImportFindings:
        """As things stand: a file that has been repaired has no problems."""
        problems = [one for found in self._told.values() for one in found]
        skipped = [one for found in self._skipped.values() for one in found]
        return ImportFindings(
            problems=[(one.file, one.line, one.cause) for one in problems[:_KEPT]],
            problem_count=len(problems),
            skipped=[(one.file, one.reason) for one in skipped[:_KEPT]],
            skipped_count=len(skipped),
            notes=list(self._notes)[-20:],
        )


def _holder(name: str, files: Collection[str]) -> str:
    """The file itself, or the archive that it is in."""
    outer = name
    while outer and outer not in files:
        outer = outer.rpartition("/")[0]
    return outer or name
