"""Storing the values that users send: a function's results, or a whole column."""

import time

import numpy as np

from rollscope.columns import Column, Failure, Results, Scan
from rollscope.errors import ConflictError, InvalidRequestError, NotFoundError
from rollscope.fields import COLUMN
from rollscope.scanning.values import checked_value, clipped, failure
from rollscope_backend import ids
from rollscope_backend.services.run_cache import RunCache
from rollscope_backend.services.scans.definitions import defined, get_column
from rollscope_db.queries import scans
from rollscope_db.queries.analyses import mark_outdated
from rollscope_db.queries.episodes import (
    episodes_numbered,
)
from rollscope_db.queries.runs import RunRow, lock_run
from rollscope_db.queries.scan_values import NewValues, write_values


def store_results(
    cache: RunCache, run: RunRow, name: str, attempt: int, results: Results, *, is_last: bool
) -> None:
    """Store what a function returned. This is also its scan's heartbeat."""
    new = _checked(run, results)
    if len(new.digests) != len(new.numbers) or max(new.numbers, default=0) >= run.next_episode:
        raise InvalidRequestError("Each result needs the id and the digest that came with it.")
    with cache.store.writing(flush=is_last) as connection:
        lock_run(connection, run.id)
        row = scans.scan_named(connection, run.id, name.removeprefix(COLUMN).strip())
        if row is None or (row.scan.kind, row.attempt) != ("python", attempt):
            raise ConflictError(f"The scan of {name} was cancelled, removed or started elsewhere.")
        write_values(connection, row, new)
        row.status, row.seen_at = "idle" if is_last else "running", time.time()
        scans.save_scan(connection, row)
        if row.alert and new.numbers:
            mark_outdated(connection, run.id)


def set_values(
    cache: RunCache, run: RunRow, author: str, name: str, origin: str, results: Results
) -> Column:
    """Make a column of given values, all or nothing."""
    if not results.ids:
        raise InvalidRequestError("There are no values.")
    new, keys = _checked(run, results), cache.data(run, latest=True).columns.keys
    numbers = np.array(new.numbers, np.int64)
    distinct, counts = np.unique(numbers, return_counts=True)
    if counts.max() > 1:
        repeated = ids.episode_id(run.key, int(distinct[counts.argmax()]))
        raise InvalidRequestError(f"Episode {repeated} has {counts.max()} values. Give it one.")
    is_live = np.isin(numbers, keys["number"])
    digests = np.zeros(len(numbers), np.int64)
    digests[is_live] = keys["digest"][keys["number"].searchsorted(numbers[is_live])]
    with cache.store.writing() as connection:
        row = defined(
            connection, lock_run(connection, run.id), author, name, Scan("values", origin)
        )
        superseded = episodes_numbered(connection, run.id, numbers[~is_live].tolist())
        for place in np.flatnonzero(~is_live).tolist():
            if new.numbers[place] not in superseded:
                raise InvalidRequestError(f"There is no episode {results.ids[place]}.")
            digests[place] = superseded[new.numbers[place]].summary.digest
        new.digests = digests.tolist()
        scans.delete_values(connection, row)
        write_values(connection, row, new)
        scans.save_scan(connection, row)
    return get_column(cache, run, row.name)


def _checked(run: RunRow, results: Results) -> NewValues:
    if len(results.ids) != len(results.values):
        raise InvalidRequestError("There must be as many values as ids.")
    numbers = []
    for episode_id in results.ids:
        try:
            key, number = ids.parse_episode_id(episode_id)
        except NotFoundError as error:
            raise InvalidRequestError(str(error)) from None
        if key != run.key:
            raise InvalidRequestError(
                f"Episode {episode_id} is not in this run, whose ids start with {run.key}."
            )
        numbers.append(number)
    if not all(0 <= digest < 2**63 for digest in results.digests):
        raise InvalidRequestError("A digest is out of range.")
    values = (
        failure(one.message) if isinstance(one, Failure) else checked_value(one)
        for one in results.values
    )
    details = {place: (clipped(text), turn) for place, (text, turn) in results.details.items()}
    return NewValues(numbers, results.digests, list(values), details)
