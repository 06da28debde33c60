"""Following paths into one run. Each round imports what has changed, under one import's id."""

import heapq
import math
import os
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from msgspec.structs import replace as replace_fields

from rollscope.client import Client
from rollscope.errors import ConflictError, NotFoundError, UnavailableError
from rollscope.imports import Import, ImportReport, NewImport
from rollscope.listing import Listing
from rollscope.reading import ImportOptions
from rollscope.wire import printable
from rollscope_backend.ingest.watch.companions import Companions
from rollscope_backend.ingest.watch.errors import ErrorTracker
from rollscope_backend.ingest.watch.poller import FilePoller
from rollscope_backend.ingest.watch.snapshots import copy_whole_lines, is_plain_text
from rollscope_backend.settings import MB, Settings
from rollscope_cli.terminal import say
from rollscope_cli.watch.output import WatchOutput

_REST = 4
"""A file rests this many times as long as it took to read, before it is read again."""
_SOURCE = 280


class Follower:
    def __init__(
        self,
        client: Client,
        settings: Settings,
        paths: Sequence[Path],
        run: str | Callable[[], str],
        options: ImportOptions,
        *,
        as_json: bool = False,
    ) -> None:
        """`run` is a function where the name is only a default, which the files decide."""
        self.place = printable(", ".join(map(os.path.abspath, paths)))
        self.missing = [path for path in paths if not path.exists()]
        self.is_stopped = False
        self.scan_seconds = 0.0
        self._client, self._settings, self._options = client, settings, options
        self._run, self._tell = run, WatchOutput(as_json=as_json)
        self._source = f"{self.place[-_SOURCE:]} (followed)"
        self._patience = settings.follow_patience_seconds
        self._watcher = FilePoller(paths, settings.data)
        self._belonging = Companions(settings, options)
        self._faults = ErrorTracker(self._patience)
        self._import: Import | None = None
        self._changed: set[str] = set()
        self._unread: set[str] = set()
        self._doubted: set[str] = set()
        """To be read once more when they have been left alone for long enough."""
        self._rests: dict[str, float] = {}
        self._failures = 0
        self._has_read = False
        self._retry_at = 0.0

    def step(self) -> None:
        """Look once, and import whatever is ready."""
        started = time.monotonic()
        fresh = self._watcher.poll()
        self.scan_seconds = time.monotonic() - started
        self._changed |= fresh
        for name, cause in self._watcher.listing.unreadable.items():
            self._tell.once(f"{name}: {cause}")
        if self.is_stopped or started < self._retry_at or not (due := self._due(fresh)):
            return
        try:
            self._round(due)
        except (ConflictError, NotFoundError) as error:
            if self._is_withdrawn():
                self.is_stopped = True
                say(
                    f"No longer following {self.place}: its import was undone, or its run "
                    "deleted. The same command starts afresh."
                )
            else:
                self._fail(error)
        except (UnavailableError, OSError) as error:
            self._fail(error)

    def _due(self, fresh: set[str]) -> set[str]:
        now, paths, files = time.monotonic(), self._watcher.listing.paths, self._watcher.files
        for names in (self._changed, self._unread, self._doubted):
            names -= {name for name in names if name not in files}
        # Only text can be read up to a point. Anything else must first hold still for a poll.
        ready = {
            name
            for name in self._changed
            if self._rests.get(name, 0) <= now
            and (name not in fresh or not self._is_busy(name) or is_plain_text(paths[name]))
        }
        if ready:
            self._changed -= ready
            self._unread |= self._belonging.update(ready, paths)
        known = self._belonging.formats
        unknown = {name for name in self._unread if name not in known}
        self._unread -= unknown
        self._doubted |= {name for name in unknown if not self._belonging.owners(name)}
        due = {name for name in self._unread if self._rests.get(name, 0) <= now}
        due |= {name for name in self._doubted if not self._waits(name)}
        # `--format` and `--map` force stray files through their reader if none fits, so one must.
        if due and (self._options.format or self._options.map) and due.isdisjoint(known):
            fitting = (name for name in known if name in files)
            due.update(heapq.nsmallest(1, fitting, key=lambda name: files[name].stamp))
        return due

    def _is_busy(self, name: str) -> bool:
        file = self._watcher.files.get(name)
        return file is not None and time.monotonic() - file.changed_at < self._patience

    def _waits(self, name: str) -> bool:
        return self._is_busy(name) or any(map(self._is_busy, self._belonging.needs(name)))

    def _round(self, due: set[str]) -> None:
        started, files = time.monotonic(), self._watcher.files
        request = self._request()
        owners = {owner for name in due for owner in self._belonging.owners(name)}
        names = self._belonging.whole(due | owners) | self._tokenizers(request, due)
        names = {name for name in names if name in files}
        busy = set(filter(self._waits, names))
        with tempfile.TemporaryDirectory(prefix="rollscope-follow-") as scratch:
            listing, cut = self._listing(names, Path(scratch))
            done = self._client.import_paths(listing, request)
        before = self._import
        self._import = before or replace_fields(done, report=ImportReport())
        if done.status != "done" and not done.report.found_nothing:
            raise ConflictError(done.report.error or f"The import was {done.status}.")
        news, again = self._faults.sift(done.report, names, busy)
        self._tell.faults(news)
        self._import = self._client.sum_up_import(done.id, self._faults.findings())
        self._tell.arrivals(before, self._import)
        self._failures, self._has_read = 0, True
        self._unread -= names
        self._doubted = (self._doubted - names) | again | cut
        self._rest(names, time.monotonic() - started)

    def _request(self) -> NewImport:
        name = self._run if isinstance(self._run, str) else self._run()
        if self._import is None:
            with suppress(NotFoundError):
                name = self._client.run(name.strip()).name
            earlier = (
                one
                for one in (*self._imports_of(name), *self._client.imports())
                if one.source == self._source
                and one.status != "undone"
                and (one.run == name or not isinstance(self._run, str))
            )
            self._import = next(earlier, None)
        options = self._options
        if options.tokenizer and self._has_read and self._has_tokenizer():
            options = replace(options, tokenizer=None)  # The run has kept it.
        continues = self._import.id if self._import else None
        return NewImport(name, source=self._source, options=options, continues=continues)

    def _imports_of(self, run: str) -> list[Import]:
        with suppress(NotFoundError):
            return self._client.imports(run)
        return []

    def _has_tokenizer(self) -> bool:
        run = self._import.run_id if self._import else None
        return bool(run and self._client.tokenizer(run))

    def _tokenizers(self, request: NewImport, due: set[str]) -> set[str]:
        if request.options.tokenizer:
            return {request.options.tokenizer}
        if not any(self._belonging.formats.get(name) in ("slime", "archive") for name in due):
            return set()
        found = {name for name in self._watcher.files if name.endswith("/tokenizer.json")}
        return set() if not found or self._has_tokenizer() else found

    def _listing(self, names: set[str], scratch: Path) -> tuple[Listing, set[str]]:
        """And the files whose last line is left for later."""
        listing, cut = Listing(), set()
        longest = int(self._settings.max_record_mb * MB)
        for number, name in enumerate(sorted(names)):
            path = listing.paths[name] = self._watcher.listing.paths[name]
            is_busy, copy = self._is_busy(name), scratch / str(number)
            if not ((is_busy or self._watcher.files[name].has_grown) and is_plain_text(path)):
                continue
            tail = copy_whole_lines(path, copy, longest)
            if is_busy or not tail:
                listing.paths[name] = copy
                cut |= {name} if tail else set()
            elif not tail.startswith(b"{") and name in self._belonging.formats:
                # A writer's buffer can hold the rest for hours, and half a row reads as a row.
                listing.paths[name] = copy
                self._tell.once(f"{name}: its last line has no line ending, and waits for one.")
        return listing, cut

    def _rest(self, names: set[str], seconds: float) -> None:
        now, files = time.monotonic(), self._watcher.files
        self._rests = {name: until for name, until in self._rests.items() if until > now}
        total = sum(files[name].stamp[0] for name in names) or 1
        for name in names:
            parts = (one for one in (name, *self._belonging.needs(name)) if one in files)
            share = min(1, sum(files[one].stamp[0] for one in parts) / total)
            self._rests[name] = now + _REST * seconds * share

    def _is_withdrawn(self) -> bool:
        try:
            return bool(
                self._import and self._client.get_import(self._import.id).status == "undone"
            )
        except NotFoundError:
            return True
        except UnavailableError:
            return False

    def _fail(self, error: Exception) -> None:
        if not self._failures:
            say(f"{self.place}: {error} Trying again.")
        self._failures += 1
        self._retry_at = time.monotonic() + math.ldexp(0.5, min(self._failures, 6))


def follow(followers: Sequence[Follower], settings: Settings) -> None:
    """Until each has stopped. Where looking is slow, it looks less often."""
    for follower in followers:
        say(f"Following {follower.place}")
        for path in follower.missing:
            say(f"{path} does not exist yet. It is read once it does.")
    while followers := [one for one in followers if not one.is_stopped]:
        for follower in followers:
            follower.step()
        looking = sum(follower.scan_seconds for follower in followers)
        time.sleep(max(settings.follow_poll_seconds, min(10 * looking, 30)))
