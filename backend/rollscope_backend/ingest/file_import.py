"""One file of an import: finding its stream, and storing its batches there."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

from msgspec import structs

from rollscope.imports import SkippedFile
from rollscope.reading import Problem
from rollscope_backend.ingest.batches import Batch, batches_of
from rollscope_backend.ingest.dedup.fingerprints import Fingerprint, fingerprint_of
from rollscope_backend.ingest.dedup.occurrences import Occurrences
from rollscope_backend.ingest.dedup.partial_sources import PartialSources
from rollscope_backend.ingest.dedup.stream_match import (
    StreamMatch,
    finish_file,
    match_stream,
    seems_known,
)
from rollscope_backend.ingest.job_status import JobReporter
from rollscope_backend.ingest.parallel.reader_process import Task
from rollscope_backend.ingest.summarize import key_local_groups
from rollscope_backend.ingest.tokenizers.candidates import ImportTokenizers
from rollscope_backend.readers.detect import DetectedFile
from rollscope_backend.readers.io.file_slices import Slice, slices_of
from rollscope_backend.readers.io.file_tree import Tree
from rollscope_backend.readers.problems import reader_problem
from rollscope_db.prepared_rows import items_in
from rollscope_db.queries.jobs import Job
from rollscope_db.store import Store
from rollscope_db.undo import drop_earlier_reading, forget_unused_file
from rollscope_db.writer import StreamWriter


@dataclass(frozen=True)
class ImportContext:
    """The state that the files of one import share."""

    store: Store
    job: Job
    tree: Tree
    reporter: JobReporter
    tokenizers: ImportTokenizers
    partial_sources: PartialSources


class FileImport:
    def __init__(self, context: ImportContext, found: DetectedFile) -> None:
        self._store, self._job = context.store, context.job
        self._reporter, self._tokenizers = context.reporter, context.tokenizers
        self._partial_sources = context.partial_sources
        self.found = found
        self._reader = found.reader
        self._file = context.tree.file(found.name)
        self._problems = 0
        self._fingerprint: Fingerprint | Problem
        try:
            companions = map(context.tree.file, found.companions)
            known_by = found.usual_reader or found.reader
            self._fingerprint = fingerprint_of(self._file, known_by, companions, self._job.options)
            self._estimator = self._reader.estimator_for(self._file)
        except Exception as error:
            self._fingerprint = reader_problem(self._reader, error, "the file was not read")

    def tasks(self) -> list[Task]:
        """Return the file's tasks for reader processes, or none if it must be read here."""
        if (
            isinstance(self._fingerprint, Problem)
            or self._tokenizers.may_decode(self._reader)
            or seems_known(self._store, self._job, self._fingerprint)
        ):
            return []
        parts: list[Slice | None] = []
        with suppress(Exception):  # Reading it whole meets the same fault, and reports it.
            if self._reader.reads_records_alone(self._file, self._job.options):
                parts = list(slices_of(self._file))
        return [Task(type(self._reader), self._file.name, part) for part in parts or [None]]

    def run(self, batches: Iterable[Batch] | None) -> None:
        """Store the file, from the batches of its tasks or else by reading it here."""
        fingerprint = self._fingerprint
        if isinstance(fingerprint, Problem):
            self._problem(fingerprint)
            return
        self._reporter.format_of(self._reader).files += 1
        name, estimator = self._file.name, self._estimator
        match = match_stream(self._store, self._job, name, self._reader, fingerprint, estimator)
        self._reporter.note(*match.notes)
        self._reporter.count(self._reader, match.supply)
        if not match.is_known:
            if batches is None:
                decode = self._tokenizers.decode
                batches = batches_of(self._reader, self._file, self._job.options, decode)
            self._write(match, batches)
            self._finish(match, fingerprint)
        itself = [name] if fingerprint.is_marked else []
        self._partial_sources.note(match.supply, [*self.found.companions, *itself])

    def _write(self, match: StreamMatch, batches: Iterable[Batch]) -> None:
        stream, supply, report = match.stream, match.supply, self._reporter.report
        writer = StreamWriter(
            self._store, stream, supply, match.estimator, revise=not match.is_older_copy
        )
        occurrences, bytes_before = Occurrences(), report.bytes_read
        for batch in batches:
            self._reporter.raise_if_cancelled()
            self._report(batch)
            if items := items_in(batch.blocks):
                occurrences.number(items)
                key_local_groups(items, stream.number)
                supply.grouping = list(dict.fromkeys([*supply.grouping, *batch.grouping]))
                before = replace(supply, ranges=[[0, supply.size]])
                writer.write(batch.blocks, batch.media)
                self._reporter.count(self._reader, before, sign=-1)
                self._reporter.count(self._reader, supply)
            report.bytes_read = max(report.bytes_read, bytes_before + batch.position)
            if batch.stopped_early:
                return

    def _finish(self, match: StreamMatch, fingerprint: Fingerprint) -> None:
        if match.supply.ranges:
            if self._reader.cuts_episodes or match.had_other_reader:
                self._replace_earlier_reading(match)
            finish_file(self._store, match, fingerprint, self._problems)
            return
        forget_unused_file(self._store, match.supply)
        if not self._problems:
            self._reporter.skip(SkippedFile(self._file.name, self._reader.when_empty))

    def _replace_earlier_reading(self, match: StreamMatch) -> None:
        name = self._file.name
        if match.is_older_copy:
            if match.supply.added:
                self._reporter.note(
                    f"{name} is the start of a longer file that was cut into other episodes, so "
                    "some steps now count twice. Undo this import, and import the longer file."
                )
        elif removed := drop_earlier_reading(self._store, match.supply):
            self._reporter.note(
                f"This reading of {name} replaces an earlier one. Episodes that only the earlier "
                f"one had are removed: {removed:,}. Undo now removes all of the file's episodes."
            )

    def _report(self, batch: Batch) -> None:
        for problem in batch.problems:
            self._problem(problem)
        self._reporter.note(*batch.notes)
        self._tokenizers.undecoded += batch.undecoded

    def _problem(self, problem: Problem) -> None:
        self._problems += 1
        self._reporter.problem(structs.replace(problem, file=problem.file or self._file.name))
