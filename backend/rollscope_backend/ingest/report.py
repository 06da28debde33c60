"""What an import found, gathered into a report of bounded size."""

from collections.abc import Iterable

from rollscope.imports import FormatReport, ImportReport, MetricsReport, SkippedFile
from rollscope.reading import Problem, Reader
from rollscope_backend.readers.detect import DetectedFile, Detection, MetricFile, PlugInNote
from rollscope_db.version import Version

MAX_PROBLEMS = 10_000
MAX_SKIPPED = 500
MAX_NOTES = 20


class ReportBuilder:
    def __init__(self, report: ImportReport | None = None) -> None:
        self.report = report or ImportReport()
        self.metric_files: list[MetricFile] = []
        self.needs_episodes = False
        """Trainer metrics alone would not make the import a success."""

    @property
    def is_empty(self) -> bool:
        return not self.report.episodes and (self.needs_episodes or not self.report.metrics)

    def problem(self, problem: Problem) -> None:
        self.report.problem_count += 1
        if len(self.report.problems) < MAX_PROBLEMS:
            self.report.problems.append(problem)

    def skip(self, skipped: SkippedFile) -> None:
        self.report.skipped_count += 1
        if len(self.report.skipped) < MAX_SKIPPED:
            self.report.skipped.append(skipped)

    def note(self, *notes: str) -> None:
        for note in notes:
            if note not in self.report.notes and len(self.report.notes) < MAX_NOTES:
                self.report.notes.append(note)

    def add_detections(self, detections: Iterable[Detection]) -> list[DetectedFile]:
        """Return the files of episodes, keep those of metrics, and report the others."""
        readable = []
        for one in detections:
            if isinstance(one, Problem):
                self.problem(one)
            elif isinstance(one, SkippedFile):
                self.skip(one)
            elif isinstance(one, PlugInNote):
                self.note(one.text)
            elif isinstance(one, MetricFile):
                self.metric_files.append(one)
            else:
                readable.append(one)
        return readable

    def found_nothing(self) -> None:
        self.report.found_nothing, self.report.error = True, "No episodes could be read."

    def format_of(self, reader: Reader) -> FormatReport:
        for known in self.report.formats:
            if known.name == reader.name:
                return known
        self.report.formats.append(FormatReport(reader.name, reader.title))
        return self.report.formats[-1]

    def count_metrics(self, name: str, title: str, files: int, points: int, new: int) -> None:
        found = next((one for one in self.report.metrics if one.name == name), None)
        if found is None:
            self.report.metrics.append(found := MetricsReport(name, title))
        found.files += files
        found.points += points
        found.new += new

    def count(self, reader: Reader, version: Version, sign: int = 1) -> None:
        """Add a file's counts to the report, or with a sign of -1 take them out again."""
        # After a crash, what the first attempt added is met again only as the file is read.
        added = min(version.added, version.size)
        revised = min(version.revised, version.size - added)
        self.report.new += sign * added
        self.report.updated += sign * revised
        self.report.existing += sign * (version.size - added - revised)
        found = self.format_of(reader)
        found.episodes += sign * version.size
        found.grouping = list(dict.fromkeys([*found.grouping, *version.details.grouping]))
