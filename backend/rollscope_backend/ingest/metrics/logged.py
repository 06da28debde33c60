"""Storing the metrics of a logger's batch exactly once."""

import time

from rollscope.batches import Batch
from rollscope.errors import BadInputError, LimitError
from rollscope.reading import Problem
from rollscope_backend.ids import key_of
from rollscope_backend.ingest.report import ReportBuilder
from rollscope_backend.readers.metrics import PointList
from rollscope_backend.settings import Settings
from rollscope_db.metric_points import pack
from rollscope_db.queries import jobs, metric_logs
from rollscope_db.queries.jobs import Job
from rollscope_db.queries.metric_logs import MetricLog
from rollscope_db.store import Store

_NAME, _TITLE = "logger", "Logger"


def store_logged_metrics(
    store: Store, settings: Settings, job: Job, batch: Batch, report: ReportBuilder
) -> None:
    collected = PointList(settings)
    for call in batch.metrics:
        for name, value in call.values.items():
            try:
                collected.add(name, call.train_step, float(value))
            except (BadInputError, LimitError) as error:
                place = f"the metrics of batch {batch.number} (step {call.train_step})"
                report.problem(Problem(str(error), file=place))
    if not (size := len(points := collected.points())):
        return
    log = MetricLog(
        import_id=job.id,
        batch=batch.number,
        name=job.source,
        format=_NAME,
        place=_NAME,
        start_key=key_of(f"{batch.logger}/{batch.number}"),
        written_at=batch.metrics[0].time,
        created_at=time.time(),
        size=size,
        added=size,
    )
    packed = pack(points)
    with store.writing() as connection:
        run = jobs.lock_run_of(connection, job)
        if not metric_logs.has_logs(connection, run.id, start_key=log.start_key):
            metric_logs.add_log(connection, run, log, packed)
            report.count_metrics(_NAME, _TITLE, 0, size, size)
