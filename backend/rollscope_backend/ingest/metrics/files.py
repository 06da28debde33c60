"""Reading files of trainer metrics, and storing the points that the run lacks."""

import os
import time
from collections.abc import Sequence
from dataclasses import replace

from msgspec import structs

from rollscope.errors import UnavailableError
from rollscope.imports import SkippedFile
from rollscope.wire import printable
from rollscope_backend.ids import key_of
from rollscope_backend.ingest.job_status import JobReporter
from rollscope_backend.ingest.report import ReportBuilder
from rollscope_backend.readers.detect import MetricFile
from rollscope_backend.readers.io.file_tree import Tree
from rollscope_backend.readers.metrics import PointList
from rollscope_backend.readers.problems import reader_problem
from rollscope_db.metric_points import Points, pack
from rollscope_db.queries import jobs, metric_logs
from rollscope_db.queries.jobs import Job
from rollscope_db.queries.metric_logs import MetricLog, StoredLogs
from rollscope_db.queries.runs import run_named
from rollscope_db.store import Store


def import_metric_files(store: Store, job: Job, tree: Tree, reporter: JobReporter) -> None:
    began = time.time()
    for found in reporter.metric_files:
        reporter.raise_if_cancelled()
        points, started_at = _read(tree, found, reporter)
        if len(points):
            start = (found.reader.name, started_at, points.names[0], int(points.steps[0]))
            log = MetricLog(
                import_id=job.id,
                round=job.round,
                name=found.file,
                format=found.reader.name,
                place="/".join(found.reader.place(found.file)),
                start_key=key_of(repr(start)),
                written_at=started_at or _saved_at(tree, found) or began,
                created_at=time.time(),
                size=len(points),
                added=len(points),
            )
            added = _store(store, job, log, points)
            reporter.count_metrics(found.reader.name, found.reader.title, 1, len(points), added)
        reporter.report.bytes_read += tree.file(found.file).size


def preview_metric_files(tree: Tree, report: ReportBuilder, deadline: float) -> bool:
    """Count the points, and return False if time ran out."""
    for number, found in enumerate(report.metric_files):
        if number and time.monotonic() > deadline:
            return False
        if size := len(_read(tree, found, report)[0]):
            report.count_metrics(found.reader.name, found.reader.title, 1, size, size)
    return True


def _read(tree: Tree, found: MetricFile, report: ReportBuilder) -> tuple[Points, float | None]:
    collected, before = PointList(tree.settings), report.report.problem_count
    try:
        for problem in found.reader.read(tree.file(found.file), collected):
            report.problem(structs.replace(problem, file=found.file))
    except UnavailableError:
        raise
    except Exception as error:
        problem = reader_problem(found.reader, error, "the rest of the file was not read")
        report.problem(structs.replace(problem, file=found.file))
    report.note(*collected.notes)
    points = collected.points()
    if not len(points) and report.report.problem_count == before:
        report.skip(SkippedFile(found.file, "it holds no scalar metrics"))
    return points, collected.started_at


def _saved_at(tree: Tree, found: MetricFile) -> float | None:
    """An uploaded or unpacked file has lost its time."""
    path = tree.paths[found.file]
    is_original = tree.origins.get(found.file) == printable(os.path.realpath(path))
    return path.stat().st_mtime if found.reader.is_snapshot and is_original else None


def _store(store: Store, job: Job, log: MetricLog, points: Points) -> int:
    """Store the log, and return how many of its points are new."""
    while True:
        based = _with_base(store, job, log, points)
        packed = pack(points[based.shared :])
        with store.writing() as connection:
            run = jobs.lock_run_of(connection, job)
            # An undo may have taken the base meanwhile.
            if based.base is None or metric_logs.has_logs(connection, run.id, number=based.base):
                metric_logs.add_log(connection, run, based, packed)
                return based.added


def _with_base(store: Store, job: Job, log: MetricLog, points: Points) -> MetricLog:
    """Find the stored log with the longest common prefix, whatever its name."""
    with store.reading() as connection:
        run_id = jobs.run_of_job(connection, job)
        if run_id is None and (run := run_named(connection, job.run_name)):
            run_id = run.id
        if run_id is None:
            return log
        stored = StoredLogs(connection, run_id, log.start_key)
    shared, base = _best(stored, stored.latest(), points)
    if base is None:
        return log
    if shared == log.size:  # Importing an old log again must not make it the latest.
        log = replace(log, written_at=base.written_at)
    return replace(log, base=base.number, shared=shared, added=log.size - shared)


def _best(
    stored: StoredLogs, rows: Sequence[MetricLog], points: Points
) -> tuple[int, MetricLog | None]:
    fits = [(points.shared_with(stored.points(row)), -row.size, row.number) for row in rows]
    shared, _, number = max(fits, default=(0, 0, 0))
    return shared, stored.rows[number] if shared else None
