"""Calls that make, list and remove columns, and that try another reward."""

import time
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from typing import Any

import msgspec

from rollscope.client.calls import Calls, path_of
from rollscope.client.conditions import Where, conditions
from rollscope.columns import (
    RUN_BY_WORKERS,
    Column,
    Results,
    Scan,
    SourceListing,
    UnscannedBatch,
)
from rollscope.episodes import SearchScope
from rollscope.errors import InvalidRequestError, RollscopeError
from rollscope.fields import COLUMN
from rollscope.imports import Progress
from rollscope.rescoring import Rescoring, write_weights
from rollscope.rows import Rows

DEFAULT_TIMEOUT = 30.0

_POLL_SECONDS = 0.25
_WATCH_SECONDS = 1.0
_MSGPACK = "application/vnd.msgpack"


class ColumnCalls(Calls):
    def columns(self, run: str) -> Rows[Column]:
        """Return the run's columns, each with its definition, coverage and errors."""
        return Rows(Column, self._call(list[Column], "GET", f"{self._run_path(run)}/columns"))

    def column(self, run: str, name: str) -> Column:
        """Return one column, with the progress of its scan."""
        return self._call(Column, "GET", self._column_path(run, name))

    def scan(
        self,
        run: str,
        name: str,
        *,
        source: str | None = None,
        regex: str | None = None,
        within: SearchScope = "policy",
        match_case: bool = False,
        wait: bool = True,
        progress: Progress | None = None,
    ) -> Column:
        """Make a column from a field of the source record, or from a pattern.

        `source` is a path such as `info.task.suite` or `calls.0.name`. `regex` is an RE2 pattern,
        which gives a flag, or its first capture group if it has one. The server's workers do the
        scan, and keep it up to date as episodes arrive. Repeating the call resumes a cancelled
        scan; another definition replaces the column.
        """
        if (source is None) == (regex is None):
            raise InvalidRequestError("Give either `source` or `regex`.")
        scan = Scan("source", source or "")
        if regex is not None:
            scan = Scan("regex", regex, within=within, match_case=match_case)
        column = self._call(Column, "PUT", self._column_path(run, name), scan)
        return self._wait_for_scan(run, column.name, progress) if wait else column

    def scan_function(
        self,
        run: str,
        name: str,
        function: Callable[[Any], Any] | str,
        *,
        ray: str | None = None,
        processes: int | None = None,
        timeout: float = DEFAULT_TIMEOUT,
        retry_errors: bool = False,
        rescan: bool = False,
        watch: bool = False,
        progress: Progress | None = None,
    ) -> Column:
        """Make a column by calling a function on each episode, on this machine or on Ray.

            client.scan_function(run, "gave_up", lambda one: "I cannot" in one.ending)

        `function` is a callable or `FILE:FUNCTION`. It takes a `ScannedEpisode`, and returns a
        number, a bool, a string, None or a `ColumnValue`. If it raises, crashes or takes over
        `timeout` seconds, that episode gets an error. Only episodes with no value from the same
        code are scanned, so repeating the call resumes. `rescan` scans them all, as after a change
        to a data file. `watch` goes on as episodes arrive, until interrupted.

        Raises ConflictError if the scan is cancelled or started elsewhere.
        """
        from rollscope.scanning.executors import executor_for
        from rollscope.scanning.function_scan import FunctionScan, apply_to_episode
        from rollscope.scanning.functions import pack_function
        from rollscope.scanning.isolation import Work

        if not timeout > 0 or (processes is not None and processes < 1):
            raise InvalidRequestError("`timeout` and `processes` must be more than 0.")
        packed, path = pack_function(function), self._column_path(run, name)
        with closing(executor_for(Work(packed, apply_to_episode, timeout), ray, processes)) as pool:
            scan = Scan("python", packed.name, digest=packed.digest)
            column = self._call(Column, "PUT", path, scan, rescan=rescan)
            done, total = 0, column.unscanned + column.errors * retry_errors

            def fetch(start: int) -> UnscannedBatch:
                asked = {"start": start, "failed": retry_errors}
                reply = self._transport.send("GET", f"{path}/unscanned", None, "", **asked)
                return msgspec.msgpack.decode(reply, type=UnscannedBatch)

            def save(results: Results, *, is_last: bool = False) -> None:
                nonlocal done
                body, asked = msgspec.msgpack.encode(results), {"attempt": column.attempt}
                self._transport.send(
                    "POST", f"{path}/results", body, _MSGPACK, **asked, last=is_last
                )
                done += len(results.ids)
                if progress:
                    progress("Scanning", done, max(done, total))

            try:
                FunctionScan(pool, fetch, save).run()
                while watch:
                    retry_errors = False
                    time.sleep(_WATCH_SECONDS)
                    FunctionScan(pool, fetch, save).run()
            finally:
                with suppress(RollscopeError):  # Its heartbeat then times out.
                    save(Results(), is_last=True)
        return self.column(run, name)

    def set_column(self, run: str, name: str, values: Any, *, origin: str = "Python") -> Column:
        """Make a column from values that were computed elsewhere, replacing any of that name.

        `values` is a mapping or a Series by episode id, or a DataFrame with `id` and `value`, and
        optionally `explanation` and `turn`. If an id is unknown or repeated, nothing is stored.
        """
        from rollscope.scanning.given_values import results_from

        body, path = msgspec.msgpack.encode(results_from(values)), self._column_path(run, name)
        reply = self._transport.send("PUT", f"{path}/values", body, _MSGPACK, origin=origin)
        return self._transport.decode(reply, Column)

    def cancel_scan(self, run: str, name: str) -> Column:
        """Stop a column's scan. Its values so far stay."""
        return self._call(Column, "POST", f"{self._column_path(run, name)}/cancel")

    def resume_scan(
        self, run: str, name: str, *, wait: bool = True, progress: Progress | None = None
    ) -> Column:
        """Go on with a cancelled or failed scan of a source field or a pattern."""
        column = self.column(run, name)
        if column.scan.kind not in RUN_BY_WORKERS:
            given = "function" if column.scan.kind == "python" else "values"
            raise InvalidRequestError(f"To go on with {name}, give its {given} again.")
        column = self._call(Column, "PUT", self._column_path(run, name), column.scan)
        return self._wait_for_scan(run, name, progress) if wait else column

    def set_alert(self, run: str, name: str, threshold: str | None) -> Column:
        """Raise an alert when a column's mean in a live run passes `>0.2` or `<0.5`. None stops it.

        Alerts go only to the targets that whoever started the server has set.
        """
        return self._call(
            Column, "PUT", f"{self._column_path(run, name)}/alert", threshold=threshold
        )

    def remove_column(self, run: str, name: str) -> None:
        """Delete a column with its values."""
        self._delete(self._column_path(run, name))

    def source_fields(self, episode_id: str, path: str = "", offset: int = 0) -> SourceListing:
        """List up to 100 entries of an episode's source record, or of what it holds at `path`."""
        url = f"{path_of('episode', episode_id)}/source/fields"
        return self._call(SourceListing, "GET", url, path=path, offset=offset)

    def rescore(
        self, run: str, reward: str | Mapping[str, float], *filters: Where, where: Where = ()
    ) -> Rescoring:
        """Say what another reward would have changed. The stored reward stays as it is.

        `reward` is a numeric column or metric, or weights for several, as in `{"format": 0.1,
        "accuracy": 1}`. Conditions choose the episodes to count; advantages use whole groups.
        """
        if isinstance(reward, str):  # A column named `reward` is meant, not the stored reward.
            is_column = any(one.name == reward for one in self.columns(run))
            reward = {COLUMN * is_column + reward: 1}
        weights = write_weights(reward)
        path, chosen = f"{self._run_path(run)}/rescore", conditions((*filters, where), {})
        return self._call(Rescoring, "GET", path, weights=weights, where=chosen)

    def reward_weights(self, run: str) -> dict[str, float]:
        """Return the weights by which the run's components sum to its reward, if any do."""
        return self._call(dict[str, float], "GET", f"{self._run_path(run)}/reward-weights")

    def _wait_for_scan(self, run: str, name: str, progress: Progress | None) -> Column:
        while (column := self.column(run, name)).status in ("queued", "running"):
            if progress:
                progress("Scanning", column.episodes - column.unscanned, column.episodes)
            time.sleep(_POLL_SECONDS)
        return column

    def _column_path(self, run: str, name: str) -> str:
        if "/" in name or not name.strip("."):
            raise InvalidRequestError(f"{name!r} cannot be a column's name.")
        return f"{self._run_path(run)}/{path_of('column', name)}"
