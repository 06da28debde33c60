"""The files that an import will read, each with its reader and its options."""

from collections import deque
from collections.abc import Collection

from rollscope.imports import SkippedFile
from rollscope.reading import ImportOptions
from rollscope_backend.ingest.dedup.incoming import Incoming
from rollscope_backend.ingest.report import ReportBuilder
from rollscope_backend.ingest.versions.remembered import RememberedOptions, as_flags
from rollscope_backend.readers.detect import detect_formats
from rollscope_backend.readers.io.file_tree import Tree
from rollscope_db.queries.jobs import Job
from rollscope_db.queries.runs import RunRow, run_named
from rollscope_db.store import Store


def existing_run(store: Store, job: Job) -> RunRow | None:
    with store.reading() as connection:
        return run_named(connection, job.run_name)


def find_files(
    store: Store,
    job: Job,
    tree: Tree,
    run: RunRow | None,
    report: ReportBuilder,
    ignored: Collection[str] = (),
) -> deque[Incoming]:
    """Return the readable files, and report the others."""
    run_id = run.id if run and not job.mode.reset_options else None
    remembered = RememberedOptions(store, run_id, job.options)
    files: deque[Incoming] = deque()
    for found, options in remembered.apply(tree, detect_formats(tree, job.options)):
        if not (isinstance(found, SkippedFile) and found.file in ignored):
            files += (
                Incoming(tree, one, options, job.id) for one in report.add_detections([found])
            )
    # Where a run's episodes may be in files that gave none, its metrics must not hide that.
    has_others = files or report.report.skipped_count or report.report.problem_count
    report.needs_episodes = bool(has_others) and not (run and run.next_episode)
    if remembered.used:
        report.report.remembered = ImportOptions(**remembered.used)
        report.note(
            f"The run remembers these options from earlier imports: {as_flags(remembered.used)}. "
            "--reset-options reads the files without them."
        )
    return files
