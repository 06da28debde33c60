"""Describing and changing runs."""

import math
import unicodedata
from dataclasses import asdict, replace
from datetime import UTC, datetime

from rollscope.errors import InvalidRequestError
from rollscope.model import Estimator, Split
from rollscope.overview import Overview
from rollscope.runs import Run, RunChange
from rollscope.wire import printable
from rollscope_backend.analysis.advantages import formula
from rollscope_backend.analysis.overview import overview
from rollscope_backend.catalog.run_data import Catalog
from rollscope_db import runs
from rollscope_db.episodes import tasks_keyed
from rollscope_db.prepared import Task
from rollscope_db.runs import RunRow

MAX_NAME = 200
MAX_DESCRIPTION = 2000


def list_runs(catalog: Catalog) -> list[Run]:
    """The most recently written first."""
    with catalog.store.reading() as connection:
        rows = runs.list_runs(connection)
    return [describe_run(catalog, run) for run in rows]


def describe_run(catalog: Catalog, run: RunRow) -> Run:
    totals, arrived = catalog.totals(run)
    return Run(
        id=run.key,
        name=run.name,
        description=run.description,
        formats=list(run.formats),
        **asdict(totals),
        estimator=run.estimator,
        producer_estimator=run.producer_estimator,
        formula=formula(run.estimator),
        created_at=datetime.fromtimestamp(run.created_at, UTC),
        updated_at=datetime.fromtimestamp(run.updated_at, UTC),
        arrived=arrived,
        version=run.version,
    )


def run_overview(catalog: Catalog, run: RunRow, split: Split | None) -> Overview:
    def tasks(keys: list[int]) -> dict[int | None, Task]:
        with catalog.store.reading() as connection:
            return tasks_keyed(connection, run.id, keys)

    data = catalog.data(run)
    return data.overviews.get(
        split, lambda: overview(data.columns, data.groups, run.components, split, tasks)
    )


def change_run(catalog: Catalog, run: RunRow, change: RunChange) -> Run:
    with catalog.store.writing() as connection:
        run = runs.lock_run(connection, run.id)
        if change.name is not None:
            run = replace(run, name=checked_name(change.name))
        if change.description is not None:
            if len(change.description) > MAX_DESCRIPTION:
                raise InvalidRequestError(
                    f"A description has at most {MAX_DESCRIPTION} characters."
                )
            run = replace(run, description=printable(change.description))
        if change.estimator is not None:
            chosen = None if change.estimator == "producer" else _checked(change.estimator)
            run = replace(run, chosen_estimator=chosen)
        runs.save_run(connection, run)
    return describe_run(catalog, run)


def checked_name(name: str) -> str:
    name = name.strip()
    if not 0 < len(name) <= MAX_NAME or any(unicodedata.category(c) in ("Cc", "Cs") for c in name):
        raise InvalidRequestError(f"A run's name is one line of 1 to {MAX_NAME} characters.")
    return name


def _checked(estimator: Estimator) -> Estimator:
    if not 0 <= estimator.epsilon < math.inf:
        raise InvalidRequestError("The estimator's epsilon must be a finite number, 0 or more.")
    return estimator
