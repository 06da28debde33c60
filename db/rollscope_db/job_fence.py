"""Fencing: an importer cannot commit once its job has been taken over, undone or deleted.

A process that seemed dead may only have been paused, and would resume with stale state.
"""

from sqlalchemy import Connection, bindparam, column, func, select, table

from rollscope.errors import ConflictError
from rollscope_db.queries.jobs import STALE_SECONDS, Job, abandoned_jobs
from rollscope_db.store import Store
from rollscope_db.tables import imports

_STATE = (
    select(imports.c.attempt, imports.c.status)
    .where(imports.c.id == bindparam("job"))
    .with_for_update(read=True)
)
_SESSIONS = table("pg_stat_activity", column("pid"), column("application_name"))


def labelled(store: Store, job: Job) -> Store:
    """Return the store with its writes labelled, so that `terminate_stale_sessions` finds them."""
    return store.with_label(_label(job))


def fenced(store: Store, job: Job) -> Store:
    """The store, with writes that commit only while the job is still this attempt's."""

    def check(connection: Connection) -> None:
        state = connection.execute(_STATE, {"job": job.id}).first()
        if state is None or tuple(state) != (job.attempt, "running"):
            raise ConflictError("The import was stopped, or its run was deleted.")

    return store.with_label(_label(job), check)


def terminate_stale_sessions(store: Store) -> None:
    """End the sessions of importers with no heartbeat, whose locks would block the others."""
    with store.reading() as connection:
        if connection.dialect.name == "postgresql":
            labels = [_label(job) for job in abandoned_jobs(connection)]
            end = select(func.pg_terminate_backend(_SESSIONS.c.pid))
            connection.execute(end.where(_SESSIONS.c.application_name.in_(labels)))


def set_idle_timeout(connection: Connection) -> None:
    """Time out the transaction that claims a job, since it has no label yet."""
    if connection.dialect.name == "postgresql":
        limit = f"{round(STALE_SECONDS)}s"
        connection.scalar(
            select(func.set_config("idle_in_transaction_session_timeout", limit, True))
        )


def _label(job: Job) -> str:
    return f"rollscope import {job.id} attempt {job.attempt}"
