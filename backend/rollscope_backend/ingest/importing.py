"""Running one import: every file through its reader and into the store."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from rollscope.errors import BadInputError, LimitError, RollscopeError
from rollscope.listing import Listing
from rollscope.reading import Entry, ImportOptions, Problem, Reader
from rollscope.replies import ImportReport, SkippedFile
from rollscope.service import Progress
from rollscope_backend.files.gathering import cause_of, gather
from rollscope_backend.files.tree import Tree, TreeFile
from rollscope_backend.ingest.identity import Fingerprint, Occurrences, fingerprint
from rollscope_backend.ingest.import_tokenizers import ImportTokenizers
from rollscope_backend.ingest.placing import Placement, finish_file, place_file
from rollscope_backend.ingest.preparing import prepare
from rollscope_backend.ingest.recognition import Recognised, recognise
from rollscope_backend.ingest.reporting import Reporter
from rollscope_backend.ingest.scratch import scratch_folder
from rollscope_backend.ingest.superseding import Superseded
from rollscope_backend.settings import Settings
from rollscope_db.jobs import Job
from rollscope_db.removal import drop_earlier_reading, forget_unused_file
from rollscope_db.store import Store
from rollscope_db.writing import Prepared, StreamWriter

_BATCH_EPISODES = 2000
_BATCH_BYTES = 24_000_000


def run_import(
    store: Store,
    settings: Settings,
    job: Job,
    listing: Listing | Callable[[Path], Listing],
    progress: Progress | None = None,
) -> ImportReport:
    """Whatever goes wrong, each batch that was committed stays, and a rerun adds the rest.

    Files that must first be fetched come from a function, which is given a scratch folder. The
    job shows signs of life meanwhile, so that no other worker takes it.
    """
    reporter = Reporter(store, job, progress)
    try:
        with reporter, scratch_folder(store, settings, job) as scratch:
            tree = gather(listing(scratch) if callable(listing) else listing, scratch, settings)
            _import_tree(store, job, tree, reporter)
    except (RollscopeError, OSError):
        if reporter.report.error is None:
            raise
    else:
        store.settle()
    return reporter.report


def _import_tree(store: Store, job: Job, tree: Tree, reporter: Reporter) -> None:
    skipped = [SkippedFile(name, reason) for name, reason in tree.skipped.items()]
    sizes: dict[Recognised, int] = {}
    tokenizers = ImportTokenizers(store, job, tree, reporter)
    for verdict in (*tree.problems, *skipped, *recognise(tree, job.options)):
        if isinstance(verdict, Problem):
            reporter.problem(verdict)
        elif isinstance(verdict, SkippedFile):
            if verdict.file not in tokenizers.files:
                reporter.skip(verdict)
        else:
            sizes[verdict] = tree.paths[verdict.name].stat().st_size
    report = reporter.report
    report.bytes_total = sum(sizes.values())
    superseded = Superseded()
    for found, size in sizes.items():
        reporter.check_still_wanted()
        done = report.bytes_read
        _FileImport(store, job, tree, found, reporter, tokenizers).run(superseded)
        tree.media.clear()
        report.bytes_read = done + size
    superseded.withdraw(store)
    tokenizers.finish()
    if report.episodes and job.options.group_size and not any(f.grouping for f in report.formats):
        reporter.note("The group size was not used: this format has no groups by position.")
    if report.updated:
        reporter.note(
            "Undo does not restore updated episodes. To go back, undo this import and repeat "
            "the earlier one."
        )


class _FileImport:
    def __init__(
        self,
        store: Store,
        job: Job,
        tree: Tree,
        found: Recognised,
        reporter: Reporter,
        tokenizers: ImportTokenizers,
    ) -> None:
        self._tokenizers = tokenizers
        self._store = store
        self._job = job
        self._tree = tree
        self._reporter = reporter
        self._reader = found.reader
        self._known_by = found.usual_reader or found.reader
        self._file = tree.file(found.name)
        self._companions = map(tree.file, found.companions)
        self._parts = found.companions
        self._problems = 0
        self._bytes_before = reporter.report.bytes_read

    def run(self, superseded: Superseded) -> None:
        try:
            marks = fingerprint(self._file, self._known_by, self._companions, self._job.options)
        except OSError as error:
            self._problem(Problem(cause_of(error)))
            return
        self._reporter.format_of(self._reader).files += 1
        name, estimator = self._file.name, self._reader.estimator_for(self._file)
        placement = place_file(self._store, self._job, name, self._reader, marks, estimator)
        for note in placement.notes:
            self._reporter.note(note)
        self._reporter.count(self._reader, placement.supply)
        if not placement.is_known:
            self._read(placement, marks)
        itself = [self._file.name] if marks.is_marked else []
        superseded.note(placement.supply, [*self._parts, *itself])

    def _read(self, placement: Placement, marks: Fingerprint) -> None:
        stream, supply = placement.stream, placement.supply
        writer = StreamWriter(
            self._store, stream, supply, placement.estimator, revise=not placement.is_older_copy
        )
        occurrences = Occurrences()
        for batch, media in self._batches(placement):
            self._reporter.check_still_wanted()
            occurrences.number(batch)
            before = replace(supply, ranges=[[0, supply.size]])
            writer.write(batch, media)
            self._reporter.count(self._reader, before, sign=-1)
            self._reporter.count(self._reader, supply)
            report = self._reporter.report
            report.bytes_read = max(report.bytes_read, self._bytes_before + self._file.position)
        if supply.ranges:
            if self._reader.cuts_episodes or placement.had_other_reader:
                self._replace_earlier_reading(placement)
            finish_file(self._store, placement, marks, self._problems)
            return
        forget_unused_file(self._store, supply)
        if not self._problems:
            self._reporter.skip(SkippedFile(self._file.name, self._reader.when_empty))

    def _replace_earlier_reading(self, placement: Placement) -> None:
        name = self._file.name
        if placement.is_older_copy:
            if placement.supply.added:
                self._reporter.note(
                    f"{name} is the start of a longer file that was cut into other episodes, so "
                    "some steps now count twice. Undo this import, and import the longer file."
                )
        elif removed := drop_earlier_reading(self._store, placement.supply):
            self._reporter.note(
                f"This reading of {name} replaces an earlier one. Episodes that only the earlier "
                f"one had are removed: {removed:,}. Undo now removes all of the file's episodes."
            )

    def _batches(
        self, placement: Placement
    ) -> Iterator[tuple[list[Prepared], dict[str, bytes | Path]]]:
        batch: list[Prepared] = []
        media: dict[str, bytes | Path] = {}
        size = 0
        for entry in guarded(self._reader, self._file, self._job.options):
            if isinstance(entry, Problem):
                self._problem(entry)
                continue
            try:
                self._tokenizers.decode(self._reader, entry)
                item = prepare(entry, placement.stream.number, self._job.options)
            except BadInputError as error:
                self._problem(Problem(str(error), entry.line))
                continue
            if entry.grouping and entry.grouping not in placement.supply.grouping:
                placement.supply.grouping.append(entry.grouping)
            for note in entry.notes:
                self._reporter.note(note)
            if item.summary.invalid_reward:
                self._reporter.note("Some rewards are NaN or infinite. They count as unscored.")
            batch.append(item)
            size += sum(map(len, item.body))
            for blob in item.blobs:
                if (content := self._tree.media.pop(blob, None)) is not None:
                    media[blob] = content
                    size += len(content) if isinstance(content, bytes) else 0
            if len(batch) == _BATCH_EPISODES or size > _BATCH_BYTES:
                yield batch, media
                batch, media, size = [], {}, 0
        if batch:
            yield batch, media

    def _problem(self, problem: Problem) -> None:
        self._problems += 1
        self._reporter.problem(
            Problem(problem.cause, problem.line, problem.file or self._file.name)
        )


def guarded(reader: Reader, file: TreeFile, options: ImportOptions) -> Iterator[Entry | Problem]:
    """Whatever stops a reader costs only the rest of its file."""
    try:
        yield from reader.read(file, options)
    except (BadInputError, LimitError, OSError) as error:
        yield Problem(cause_of(error))
    except Exception as error:
        fault = f"{type(error).__name__}: {error}"
        yield Problem(f"the {reader.name} reader failed ({fault}); the rest was not read")
