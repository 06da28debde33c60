"""Running one import: every file through its reader and into the store."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from rollscope.errors import RollscopeError
from rollscope.imports import Progress, SkippedFile
from rollscope.listing import Listing
from rollscope_backend.ingest.dedup.partial_sources import PartialSources
from rollscope_backend.ingest.file_import import FileImport, ImportContext
from rollscope_backend.ingest.job_status import JobReporter
from rollscope_backend.ingest.parallel.read_ahead import ReadAhead, processes_for
from rollscope_backend.ingest.scratch_folder import scratch_folder
from rollscope_backend.ingest.tokenizers.candidates import ImportTokenizers
from rollscope_backend.readers.detect import DetectedFile, detect_formats
from rollscope_backend.readers.io.collect_files import gather
from rollscope_backend.readers.io.file_tree import Tree
from rollscope_backend.settings import Settings
from rollscope_db.column_cache import fill_segments
from rollscope_db.job_fence import fenced
from rollscope_db.queries.jobs import Job, run_of_job
from rollscope_db.store import Store


def run_import(
    store: Store,
    settings: Settings,
    job: Job,
    listing: Listing | Callable[[Path], Listing],
    progress: Progress | None = None,
) -> Job:
    """Run the job, and return it with its final status and report.

    Whatever goes wrong, each committed batch stays, and a rerun adds the rest. `listing` is a
    function of a scratch folder where the files must first be downloaded, so that the job's
    heartbeat covers the download and no other worker takes it.
    """
    reporter = JobReporter(store, job, progress)
    store = fenced(store, job)
    try:
        with reporter, scratch_folder(store, settings, job) as scratch:
            tree = gather(listing(scratch) if callable(listing) else listing, scratch, settings)
            _import_tree(store, job, tree, reporter)
    except (RollscopeError, OSError):
        if reporter.report.error is None:
            raise
    else:
        store.checkpoint()
    return replace(job, status=reporter.status, report=reporter.report)


def _import_tree(store: Store, job: Job, tree: Tree, reporter: JobReporter) -> None:
    tokenizers = ImportTokenizers(store, job, tree, reporter)
    readable = reporter.add_detections(
        one
        for one in detect_formats(tree, job.options)
        if not (isinstance(one, SkippedFile) and one.file in tokenizers.files)
    )
    sizes = {found: tree.paths[found.name].stat().st_size for found in readable}
    report = reporter.report
    report.bytes_total = sum(sizes.values())
    context = ImportContext(store, job, tree, reporter, tokenizers, PartialSources())
    _import_files(context, sizes)
    context.partial_sources.withdraw(store)
    tokenizers.finish()
    with store.reading() as connection:
        run_id = run_of_job(connection, job)
    if run_id is not None:
        fill_segments(store, run_id)
    if report.episodes and job.options.group_size and not any(f.grouping for f in report.formats):
        reporter.note("The group size was not used: this format has no groups by position.")
    if report.updated:
        reporter.note(
            "Undo does not restore updated episodes. To go back, undo this import and repeat "
            "the earlier one."
        )


def _import_files(context: ImportContext, sizes: dict[DetectedFile, int]) -> None:
    report, tree = context.reporter.report, context.tree
    processes = processes_for(report.bytes_total, tree.settings.import_processes)

    files = (FileImport(context, found) for found in sizes)
    plan = ((file, file.tasks() if processes > 1 else []) for file in files)
    with closing(ReadAhead(tree, context.job.options, plan, processes)) as steps:
        for file, batches in steps:
            context.reporter.raise_if_cancelled()
            done = report.bytes_read
            file.run(batches)
            tree.media.clear()
            report.bytes_read = done + sizes[file.found]
