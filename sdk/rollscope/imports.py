"""Asking for an import, and its report."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from datetime import datetime
from typing import Literal

from msgspec import Struct

from rollscope.reading import ImportOptions, Problem

ImportStatus = Literal["uploading", "queued", "running", "done", "failed", "interrupted", "undone"]


@dataclass(frozen=True)
class NewImport:
    run: str
    """The run's name. It is made if there is none yet."""
    _: KW_ONLY
    source: str = ""
    """What is being imported, in words, for the history."""
    options: ImportOptions = field(default_factory=ImportOptions)
    continues: str | None = None
    """The id of an import to add these files to, in its own run, in place of a new one."""


@dataclass(frozen=True, kw_only=True)
class ImportFindings:
    """What stands in the report of an import that has been continued."""

    problems: list[tuple[str | None, int | None, str]] = field(default_factory=list)
    """File, line and cause."""
    problem_count: int = 0
    skipped: list[tuple[str, str]] = field(default_factory=list)
    """File and reason."""
    skipped_count: int = 0
    notes: list[str] = field(default_factory=list)


class Format(Struct):
    name: str
    """What `--format` calls it."""
    title: str


class FormatReport(Format):
    files: int = 0
    episodes: int = 0
    grouping: list[str] = []
    """How groups were formed. Empty where the source has none."""


class SkippedFile(Struct):
    file: str
    reason: str


class ImportReport(Struct, kw_only=True):
    """The lists are capped. The counts are always whole."""

    new: int = 0
    updated: int = 0
    existing: int = 0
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
        return self.new + self.updated + self.existing


class Import(Struct, kw_only=True):
    id: str
    run: str
    run_id: str | None
    """None until the first episode is stored."""
    source: str
    status: ImportStatus
    created_at: datetime
    report: ImportReport

    @property
    def is_active(self) -> bool:
        return self.status in ("uploading", "queued", "running")


class Upload(Struct):
    received: int
    """How many bytes of the file the server holds. An upload resumes from there."""


class Undone(Struct):
    removed: int
    kept: int
    """Episodes that another import supplied too."""
    run_deleted: bool


Progress = Callable[[str, int, int], None]
"""Called with what is going on, the bytes done and the bytes in all."""
