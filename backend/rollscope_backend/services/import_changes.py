"""Changing an import that has ended: undoing it, or letting it replace earlier files."""

from rollscope.errors import ConflictError, NotFoundError
from rollscope.imports import Import, Undone
from rollscope_backend.ingest import rounds
from rollscope_backend.ingest.uploads.staging import uploads_of
from rollscope_backend.ingest.versions.notes import drop_outdated
from rollscope_backend.ingest.versions.sources import settle, sources_of
from rollscope_backend.ingest.versions.undo import withdraw
from rollscope_backend.services.imports import get_import
from rollscope_backend.services.media.render_cache import clear_deleted_runs
from rollscope_backend.settings import Settings
from rollscope_db.blobs import gc
from rollscope_db.column_cache import fill_segments
from rollscope_db.queries import jobs, metric_logs, versions
from rollscope_db.queries.jobs import Job
from rollscope_db.queries.runs import lock_run
from rollscope_db.store import Connection, Store


def undo_import(
    store: Store, settings: Settings, import_id: str, round_number: int | None, *, dry_run: bool
) -> Undone:
    """Undo the import, or one round of it. A dry run does the same and rolls it back."""
    if dry_run:
        with store.rehearsing() as connection:
            return _undo(connection, import_id, round_number)[0]
    with store.reading() as connection:
        run_id = jobs.get_job(connection, import_id).run_id
    with gc.collecting(store, run_id):
        with store.writing() as connection:
            undone, unused = _undo(connection, import_id, round_number)
        gc.free_blobs(store, unused)
        if run_id is not None:
            fill_segments(store, run_id)
        store.checkpoint()
    if round_number is None:
        uploads_of(store, settings).discard(import_id)
    clear_deleted_runs(store, settings)
    return undone


def replace_earlier(store: Store, import_id: str) -> Import:
    """Let the import's files supersede those that they were kept beside. Asking twice is safe."""
    with store.writing() as connection:
        job = _ended_job(connection, import_id)
        if (run_id := job.run_id) is None:
            raise ConflictError("This import stored nothing, so it cannot replace anything.")
        lock_run(connection, run_id)
        for version in versions.versions_of_import(connection, job.id).values():
            if version.details.replaceable and version.kind == "revises":
                version.follows = sorted({*(version.follows or ()), *version.details.replaceable})
                version.kind = "replaces"
                versions.save_version(connection, version)
                (source,) = sources_of(connection, run_id, [version.stream])
                hidden, _ = settle(connection, run_id, source)
                version.superseded += len(hidden)
                job.report.superseded += len(hidden)
                versions.save_version(connection, version)
        job.report.replaceable = 0
        drop_outdated(job.report)
        jobs.set_report(connection, job.id, job.report)
    fill_segments(store, run_id)
    return get_import(store, import_id)


def _undo(
    connection: Connection, import_id: str, round_number: int | None
) -> tuple[Undone, set[str]]:
    job = _ended_job(connection, import_id)
    undone, unused = Undone(0, 0, run_deleted=False), set[str]()
    run = None if job.run_id is None else lock_run(connection, job.run_id)
    own = versions.versions_of_import(connection, job.id).values()
    gone = {one.number for one in own if round_number in (None, one.round + 1)}
    logs = metric_logs.logs_of_import(connection, job.id)
    gone_logs = [one.number for one in logs if round_number in (None, one.round + 1)]
    if round_number is not None and not (gone or gone_logs):
        raise NotFoundError(
            f"Import {job.id} has no round {round_number}. It may have been undone already."
        )
    if run:
        points = metric_logs.delete_logs(connection, run.id, gone_logs)
        undone, unused = withdraw(connection, lock_run(connection, run.id), gone)
        undone.metric_points = points
    if round_number is None or undone.run_deleted:
        jobs.set_status(connection, job.id, "undone")
    else:
        rounds.recount(connection, job.id, job.report)
        jobs.set_report(connection, job.id, job.report)
    return undone, unused


def _ended_job(connection: Connection, import_id: str) -> Job:
    job = jobs.lock_job(connection, import_id)
    # A job that keeps retrying on a full disk counts as ended, so that it can be undone.
    if job.status == "running" or (job.status == "queued" and not job.report.error):
        raise ConflictError("This import is still running. Try again once it has finished.")
    if job.status == "undone":
        raise ConflictError("This import has been undone already.")
    return job
