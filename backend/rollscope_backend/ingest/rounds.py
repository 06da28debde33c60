"""An import in several rounds, as when a job is followed: one row in the history, one undo."""

from rollscope.errors import ConflictError, UnavailableError
from rollscope.imports import FormatReport, ImportFindings, ImportReport, SkippedFile
from rollscope.reading import ImportOptions, Problem
from rollscope_backend.ingest.report import MAX_NOTES, MAX_PROBLEMS, MAX_SKIPPED
from rollscope_backend.readers.registry import readers
from rollscope_db.queries import jobs, provenance
from rollscope_db.queries.jobs import Job
from rollscope_db.store import Store


def reopen(store: Store, import_id: str, options: ImportOptions, *, uploaded: bool) -> Job:
    """A round that its follower left unfinished is taken over, unless a worker has it."""
    with store.writing() as connection:
        job = jobs.lock_job(connection, import_id)
        if job.status == "undone":
            raise ConflictError("This import has been undone, so it cannot be continued.")
        if job.uploaded and job.status in ("queued", "running"):
            raise UnavailableError("The server is still reading this import's last files.")
        jobs.reopen_job(connection, job.id, options, uploaded=uploaded)
        return jobs.get_job(connection, job.id)


def merge_reports(store: Store, import_id: str, findings: ImportFindings) -> None:
    """Replace the last round's report with one of all rounds."""
    report = ImportReport(
        problems=[Problem(cause, line, file) for file, line, cause in findings.problems],
        problem_count=max(findings.problem_count, len(findings.problems)),
        skipped=[SkippedFile(*one) for one in findings.skipped[:MAX_SKIPPED]],
        skipped_count=max(findings.skipped_count, len(findings.skipped)),
        notes=findings.notes[:MAX_NOTES],
    )
    del report.problems[MAX_PROBLEMS:]
    with store.reading() as connection:
        job = jobs.get_job(connection, import_id)
        supplied = provenance.supplied_by(connection, job.run_id, job.id) if job.run_id else []
    names = {reader.title: reader.name for reader in readers().values()}
    formats: dict[str, FormatReport] = {}
    for title, files in supplied:
        # A file that was renamed as it grew supplied its stream under each name.
        size = max(supply.size for supply in files)
        added = min(size, sum(supply.added for supply in files))
        revised = min(size - added, sum(supply.revised for supply in files))
        report.new += added
        report.updated += revised
        report.existing += size - added - revised
        found = formats.setdefault(title, FormatReport(names.get(title, title), title))
        found.files += 1
        found.episodes += size
        rules = (rule for supply in files for rule in supply.grouping)
        found.grouping = list(dict.fromkeys([*found.grouping, *rules]))
    report.formats = list(formats.values())
    with store.writing() as connection:
        if job.status not in ("done", "failed") or not jobs.save_report(
            connection, job, report, "done"
        ):
            raise ConflictError("Only an import that has just finished can be summed up.")
