"""Rows of `imports`: the history of imports, and the queue that workers take them from."""

import time
from dataclasses import asdict, dataclass, field
from typing import Any

import msgspec
from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, Row, Select, delete, func, insert, select, update

from rollscope import wire
from rollscope.errors import NotFoundError
from rollscope.imports import Append, ImportReport, ImportStatus, NewImport
from rollscope.reading import ImportOptions
from rollscope_db.dialects import insert_new
from rollscope_db.queries.runs import RunRow, ensure_run, lock_run, new_key
from rollscope_db.tables import imports, runs

STALE_SECONDS = 30.0
"""A running import with no heartbeat for this long has lost its process."""

# `attempt` only ever rises. Its last digit is 1 plus the number of crashes just before it.
_SERIES = 10
_NEXT_SERIES = (imports.c.attempt // _SERIES + 1) * _SERIES


class Mode(Struct, frozen=True, omit_defaults=True):
    """The fields of `NewImport` that say how its files relate to what the run holds."""

    replace: bool = False
    reset_options: bool = False
    appends: dict[str, Append] = {}

    @classmethod
    def of(cls, request: NewImport) -> "Mode":
        return cls(request.replace, request.reset_options, request.appends)


@dataclass(frozen=True)
class Job:
    id: str
    run_id: int | None
    run_key: str | None
    run_name: str
    source: str
    status: ImportStatus
    uploaded: bool
    """The server holds its files, so any worker can run it."""
    received: int
    """Bytes uploaded so far."""
    attempt: int
    """Raised each time a worker takes it. Only the latest attempt may report."""
    created_at: float
    seen_at: float
    options: ImportOptions
    report: ImportReport
    round: int = 0
    """How many times it has been continued."""
    mode: Mode = field(default_factory=Mode)

    @property
    def deaths(self) -> int:
        """How many attempts in a row lost a process, before the one that has it."""
        return self.attempt % _SERIES - 1


_JOBS = select(
    *(column for column in imports.columns if column.name != "run_name"),
    runs.c.key.label("run_key"),
    func.coalesce(runs.c.name, imports.c.run_name).label("run_name"),
).outerjoin(runs, runs.c.id == imports.c.run_id)


def create_job(connection: Connection, request: NewImport, *, uploaded: bool) -> Job:
    job_id, status = new_key(), "uploading" if uploaded else "running"
    row = _new_row(request) | {"status": status, "uploaded": uploaded}
    connection.execute(insert(imports).values(id=job_id, **row))
    return get_job(connection, job_id)


def unsaved_job(request: NewImport, *, uploaded: bool) -> Job:
    """Return a job for a preview."""
    now = time.time()
    return Job(
        id="",
        run_id=None,
        run_key=None,
        run_name=request.run,
        source=request.source,
        status="running",
        uploaded=uploaded,
        received=0,
        attempt=0,
        created_at=now,
        seen_at=now,
        options=request.options,
        report=ImportReport(),
        mode=Mode.of(request),
    )


def set_report(connection: Connection, job_id: str, report: ImportReport) -> None:
    """Change the report of a job that has ended."""
    _update(connection, job_id, report=wire.encode(report))


def job_of_logger(connection: Connection, logger_id: str, run_name: str, source: str) -> Job:
    """A logger's batches share one row. Each is stored before it is answered, so it is `done`."""
    row = _new_row(NewImport(run_name, source=source)) | {"status": "done", "uploaded": False}
    connection.execute(insert_new(connection, imports).values(id=logger_id, **row))
    return get_job(connection, logger_id)


def get_job(connection: Connection, job_id: str) -> Job:
    row = connection.execute(_JOBS.where(imports.c.id == wire.printable(job_id))).first()
    if row is None:
        raise NotFoundError(f"There is no import {job_id!r}. Its run may have been deleted.")
    return _job(row)


def lock_job(connection: Connection, job_id: str) -> Job:
    """For a change that depends on its status."""
    this = select(imports.c.id).where(imports.c.id == wire.printable(job_id))
    connection.execute(this.with_for_update())
    return get_job(connection, job_id)


def list_jobs(connection: Connection, run_id: int | None, limit: int) -> list[Job]:
    """Newest first."""
    query = _JOBS if run_id is None else _JOBS.where(imports.c.run_id == run_id)
    rows = connection.execute(query.order_by(imports.c.created_at.desc()).limit(limit))
    return [_job(row) for row in rows]


def unfinished_uploads(connection: Connection) -> list[Job]:
    """The jobs whose files the server must still hold."""
    waiting = imports.c.status.in_(("uploading", "queued", "running"))
    return [_job(row) for row in connection.execute(_JOBS.where(waiting, imports.c.uploaded))]


def running_jobs(connection: Connection) -> list[Job]:
    """Return the jobs marked as running, however old their heartbeat is."""
    return [_job(row) for row in connection.execute(_JOBS.where(imports.c.status == "running"))]


def abandoned_jobs(connection: Connection) -> list[Job]:
    """Return the running jobs whose heartbeat has timed out."""
    return [_job(row) for row in connection.execute(_JOBS.where(_is_stale()))]


def runs_being_imported() -> Select[int]:
    is_alive = (imports.c.status == "running") & (imports.c.seen_at >= time.time() - STALE_SECONDS)
    return select(imports.c.run_id).where(is_alive, imports.c.run_id.is_not(None))


def is_being_imported(connection: Connection, run_id: int) -> bool:
    query = runs_being_imported().where(imports.c.run_id == run_id)
    return connection.scalar(query.limit(1)) is not None


def has_work(connection: Connection) -> bool:
    return connection.scalar(select(imports.c.id).where(_is_claimable()).limit(1)) is not None


def claim_job(connection: Connection) -> Job | None:
    """Take the job that has waited longest, in the queue or since its worker died."""
    query = select(imports.c.id).where(_is_claimable()).order_by(imports.c.seen_at).limit(1)
    job_id = connection.scalar(query.with_for_update(skip_locked=True))
    if job_id is None:
        return None
    _update(connection, job_id, status="running", attempt=imports.c.attempt + 1)
    return get_job(connection, job_id)


def set_status(connection: Connection, job_id: str, status: ImportStatus) -> None:
    _update(connection, job_id, status=status)


def reopen_job(connection: Connection, job_id: str, request: NewImport, *, uploaded: bool) -> None:
    status = "uploading" if uploaded else "running"
    afresh = {"received": 0, "attempt": _NEXT_SERIES, "round": imports.c.round + 1}
    _update(connection, job_id, status=status, uploaded=uploaded, **afresh, **_asked(request))


def change_request(connection: Connection, job_id: str, request: NewImport) -> None:
    _update(connection, job_id, run_name=request.run, **_asked(request))


def delete_upload(connection: Connection, job_id: str) -> bool:
    """False if it has been started."""
    waiting = delete(imports).where(imports.c.id == job_id, imports.c.status == "uploading")
    return bool(connection.execute(waiting).rowcount)


def add_received(connection: Connection, job_id: str, size: int) -> None:
    _update(connection, job_id, received=imports.c.received + size)


def run_of_job(connection: Connection, job: Job) -> int | None:
    """The run that a job under way has begun to write to, if any."""
    row = connection.execute(select(imports.c.run_id).where(imports.c.id == job.id)).first()
    if row is None:
        raise NotFoundError("The run was deleted.")
    run_id: int | None = row.run_id
    return run_id


def lock_run_of(connection: Connection, job: Job) -> RunRow:
    """The job's run, which its first write makes or joins."""
    if (run_id := run_of_job(connection, job)) is not None:
        return lock_run(connection, run_id)
    run = ensure_run(connection, job.run_name)
    _update(connection, job.id, run_id=run.id)
    return run


def save_report(
    connection: Connection,
    job: Job,
    report: ImportReport,
    status: ImportStatus = "running",
    *,
    has_died: bool = False,
) -> bool:
    """Save the report, and return False if another attempt has taken the job over.

    Going back to the queue clears its `deaths`, unless it does so because a process died.
    """
    mine = (imports.c.id == job.id) & (imports.c.attempt == job.attempt)
    values: dict[str, object] = {
        "report": wire.encode(report),
        "status": status,
        "seen_at": time.time(),
    }
    if status == "queued" and not has_died:
        values["attempt"] = _NEXT_SERIES
    change = update(imports).where(mine, imports.c.status == job.status).values(values)
    return bool(connection.execute(change).rowcount)


def _asked(request: NewImport) -> dict[str, object]:
    return {"options": asdict(request.options), "mode": msgspec.to_builtins(Mode.of(request))}


def _new_row(request: NewImport) -> dict[str, object]:
    now = time.time()
    return {
        "run_name": request.run,
        "source": request.source,
        "received": 0,
        "attempt": 0,
        "created_at": now,
        "seen_at": now,
        **_asked(request),
        "report": wire.encode(ImportReport()),
    }


def _update(connection: Connection, job_id: str, **values: object) -> None:
    change = update(imports).where(imports.c.id == job_id).values(seen_at=time.time(), **values)
    connection.execute(change)


def _is_claimable() -> ColumnElement[bool]:
    return imports.c.uploaded & ((imports.c.status == "queued") | _is_stale())


def _is_stale() -> ColumnElement[bool]:
    return (imports.c.status == "running") & (imports.c.seen_at < time.time() - STALE_SECONDS)


def _job(row: Row[*tuple[Any, ...]]) -> Job:
    values = row._asdict()
    values["options"] = ImportOptions(**row.options)
    values["mode"] = msgspec.convert(row.mode or {}, Mode)
    values["report"] = wire.decode(row.report, ImportReport)
    is_stale = row.status == "running" and row.seen_at < time.time() - STALE_SECONDS
    if is_stale and not row.uploaded:
        values["status"] = "interrupted"
    return Job(**values)
