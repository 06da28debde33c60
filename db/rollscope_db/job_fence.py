"""Keeps an importer from writing once its job is another's, undone or deleted.

A process that seemed dead may only have been paused. It would go on with what it knew before.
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
    """The store, with writes that `evict_silent` can find."""
    return store.acting_as(_label(job))


def fenced(store: Store, job: Job) -> Store:
    """The store, with writes that commit only while the job is still this attempt's."""

    def check(connection: Connection) -> None:
        state = connection.execute(_STATE, {"job": job.id}).first()
        if state is None or tuple(state) != (job.attempt, "running"):
            raise ConflictError("The import was stopped, or its run was deleted.")

    return store.acting_as(_label(job), check)


def evict_silent(store: Store) -> None:
    """End the transactions of silent importers, whose locks would stall the others."""
    with store.reading() as connection:
        if connection.dialect.name == "postgresql":
            labels = [_label(job) for job in abandoned_jobs(connection)]
            end = select(func.pg_terminate_backend(_SESSIONS.c.pid))
            connection.execute(end.where(_SESSIONS.c.application_name.in_(labels)))


def end_if_paused(connection: Connection) -> None:
    """For the transaction that claims a job, which no label tells of yet."""
    if connection.dialect.name == "postgresql":
        limit = f"{round(STALE_SECONDS)}s"
        connection.scalar(
            select(func.set_config("idle_in_transaction_session_timeout", limit, True))
        )


def _label(job: Job) -> str:
    return f"rollscope import {job.id} attempt {job.attempt}"
