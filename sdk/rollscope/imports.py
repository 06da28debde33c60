"""Import requests and reports."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from datetime import datetime
from typing import Literal

from msgspec import Struct

from rollscope.reading import ImportOptions, Problem

ImportStatus = Literal["uploading", "queued", "running", "done", "failed", "interrupted", "undone"]


@dataclass(frozen=True)
class NewImport:
    """The run to import into, and options for reading the files."""

    run: str
    """The run's name. The run is created if it does not exist."""
    _: KW_ONLY
    source: str = ""
    """A description of the files, shown in the import history."""
    options: ImportOptions = field(default_factory=ImportOptions)
    continues: str | None = None
    """The id of an existing import to add these files to. They go into that import's run."""


@dataclass(frozen=True, kw_only=True)
class ImportFindings:
    """The problems, skipped files and notes of all rounds, for `Client.sum_up_import`."""

    problems: list[tuple[str | None, int | None, str]] = field(default_factory=list)
    """File, line and cause."""
    problem_count: int = 0
    skipped: list[tuple[str, str]] = field(default_factory=list)
    """File and reason."""
    skipped_count: int = 0
    notes: list[str] = field(default_factory=list)


class Format(Struct):
    """A file format that the server can read."""

    name: str
    """What `--format` calls it."""
    title: str


class FormatReport(Format):
    """What an import read in one format."""

    files: int = 0
    episodes: int = 0
    grouping: list[str] = []
    """How groups were formed. Empty where the source has none."""


class SkippedFile(Struct):
    """A file that an import did not read, and why."""

    file: str
    reason: str


class ImportReport(Struct, kw_only=True):
    """What an import stored, skipped and failed to read. Lists are capped; counts are exact."""

    new: int = 0
    updated: int = 0
    existing: int = 0
    """Episodes that were already stored, unchanged."""
    formats: list[FormatReport] = []
    notes: list[str] = []
    problem_count: int = 0
    problems: list[Problem] = []
    skipped_count: int = 0
    skipped: list[SkippedFile] = []
    bytes_read: int = 0
    bytes_total: int = 0
    error: str | None = None
    """Why the import stopped early, or read nothing."""
    found_nothing: bool = False
    """The import read its files to the end, and they held no valid episode."""

    @property
    def episodes(self) -> int:
        """Count the episodes read: new, updated and already stored."""
        return self.new + self.updated + self.existing


class Import(Struct, kw_only=True):
    """One import of files into a run, with its status and report."""

    id: str
    run: str
    run_id: str | None
    """None until the first episode is stored."""
    source: str
    status: ImportStatus
    """A `done` import may still have bad records: see `report.problems`."""
    created_at: datetime
    report: ImportReport

    @property
    def is_active(self) -> bool:
        """Tell whether the import is still uploading, queued or running."""
        return self.status in ("uploading", "queued", "running")


class Upload(Struct):
    """The state of one file's upload."""

    received: int
    """How many bytes of the file the server holds. An upload resumes from there."""


class Undone(Struct):
    """What undoing an import removed."""

    removed: int
    kept: int
    """Episodes that another import supplied too."""
    run_deleted: bool


Progress = Callable[[str, int, int], None]
"""Called with the current stage, the bytes done and the total bytes."""
