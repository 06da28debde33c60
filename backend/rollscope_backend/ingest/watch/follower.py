"""Following paths into one run. Each round imports what has changed, under one import's id."""

import heapq
import math
import os
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol

from rollscope.client import Client
from rollscope.errors import ConflictError, NotFoundError, UnavailableError
from rollscope.imports import Append, Import, ImportReport, NewImport
from rollscope.listing import Listing
from rollscope.reader_kinds import FieldMapReader
from rollscope.reading import ImportOptions
from rollscope.wire import printable
from rollscope_backend.ingest.watch.companions import Companions
from rollscope_backend.ingest.watch.errors import ErrorTracker
from rollscope_backend.ingest.watch.growth import Sent, is_plain_text
from rollscope_backend.ingest.watch.poller import FilePoller
from rollscope_backend.readers.io.file_slices import end_of_whole_lines
from rollscope_backend.settings import Settings
from rollscope_db.queries.alerts import FOLLOWED

_COOLDOWN = 4
"""A file waits this many times as long as it took to read, before it is read again."""
_SOURCE = 280


class WatchEvents(Protocol):
    """Receives what a follower has to report."""

    def message(self, text: str) -> None: ...

    def message_once(self, text: str) -> None:
        """Like `message`, but a text that was given before is dropped."""

    def problems(self, new: ImportReport) -> None: ...

    def imported(self, latest: ImportReport, total: Import) -> None:
        """Receive the report of a round, and the import with that of all rounds."""


@dataclass
class _Files:
    """What a round sends."""

    listing: Listing = field(default_factory=Listing)
    appends: dict[str, Append] = field(default_factory=dict)
    cut: set[str] = field(default_factory=set)
    """Files whose last line is left for later."""
    sent: dict[str, Sent] = field(default_factory=dict)


class Follower:
    def __init__(
        self,
        client: Client,
        settings: Settings,
        paths: Sequence[Path],
        run: str | Callable[[], str],
        options: ImportOptions,
        events: WatchEvents,
        *,
        replace: bool = False,
        reset_options: bool = False,
    ) -> None:
        """`run` is a function where the name is only a default, which the files decide.

        `replace` applies to the first round only.
        """
        self._replace, self._reset_options = replace, reset_options
        self.place = printable(", ".join(map(os.path.abspath, paths)))
        self._paths = paths
        self.is_stopped = False
        self.scan_seconds = 0.0
        self._client, self._settings, self._options = client, settings, options
        self._run, self._events = run, events
        self._source = self.place[-_SOURCE:] + FOLLOWED
        self._patience = settings.follow_patience_seconds
        self._poller = FilePoller(paths, settings.data)
        self._companions = Companions(settings, options)
        self._errors = ErrorTracker(self._patience)
        self._import: Import | None = None
        self._changed: set[str] = set()
        self._unread: set[str] = set()
        self._to_recheck: set[str] = set()
        """Files to read once more when they have stopped changing."""
        self._not_before: dict[str, float] = {}
        self._sent: dict[str, Sent] = {}
        self._refused: set[str] = set()
        self._sent_whole: set[str] = set()
        """Files that the server cannot read from where it left them."""
        self._failures = 0
        self._has_read = False
        self._retry_at = 0.0

    def announce(self) -> None:
        self._events.message(f"Following {self.place}")
        for path in self._paths:
            if not path.exists():
                self._events.message(f"{path} does not exist yet. It is read once it does.")

    def step(self) -> None:
        """Poll once, and import whatever is ready."""
        started = time.monotonic()
        fresh = self._poller.poll()
        self.scan_seconds = time.monotonic() - started
        self._changed |= fresh
        for name, cause in self._poller.listing.unreadable.items():
            self._events.message_once(f"{name}: {cause}")
        if self.is_stopped or started < self._retry_at or not (due := self._due(fresh)):
            return
        try:
            self._round(due)
        except (ConflictError, NotFoundError) as error:
            if self._is_undone():
                self.is_stopped = True
                self._events.message(
                    f"No longer following {self.place}: its import was undone, or its run "
                    "deleted. The same command starts afresh."
                )
            else:
                self._fail(error)
        except (UnavailableError, OSError) as error:
            self._fail(error)

    def _due(self, fresh: set[str]) -> set[str]:
        now, paths, files = time.monotonic(), self._poller.listing.paths, self._poller.files
        for names in (self._changed, self._unread, self._to_recheck):
            names -= {name for name in names if name not in files}
        # Only text and metrics can be read in part. Any other file must be unchanged for one poll.
        metrics = self._companions.metric_files
        ready = {
            name
            for name in self._changed
            if self._not_before.get(name, 0) <= now
            and (
                name not in fresh
                or not self._is_busy(name)
                or name in metrics
                or is_plain_text(paths[name])
            )
        }
        for name, sent in list(self._sent.items()):
            if name not in files:
                del self._sent[name]
            elif sent.is_unchecked and sent.check_at <= now and name not in self._changed:
                with suppress(OSError):
                    if not sent.begins(paths[name]):
                        del self._sent[name]
                        ready.add(name)
        if ready:
            self._changed -= ready
            self._unread |= self._companions.update(ready, paths)
        known = self._companions.readable
        unknown = {name for name in self._unread if name not in known and name not in metrics}
        self._unread -= unknown
        self._to_recheck |= {name for name in unknown if not self._companions.owners(name)}
        due = {name for name in self._unread if self._not_before.get(name, 0) <= now}
        due |= {name for name in self._to_recheck if not self._waits(name)}
        # `--format` and `--map` force stray files through their reader if none fits, so one must.
        if due and (self._options.format or self._options.map) and due.isdisjoint(known):
            fitting = (name for name in known if name in files)
            due.update(heapq.nsmallest(1, fitting, key=lambda name: files[name].stamp))
        return due

    def _is_busy(self, name: str) -> bool:
        file = self._poller.files.get(name)
        return file is not None and time.monotonic() - file.changed_at < self._patience

    def _waits(self, name: str) -> bool:
        return self._is_busy(name) or any(map(self._is_busy, self._companions.needs(name)))

    def _round(self, due: set[str]) -> None:
        started, files = time.monotonic(), self._poller.files
        request = self._request()
        owners = {owner for name in due for owner in self._companions.owners(name)}
        names = self._companions.whole(due | owners) | self._tokenizers(request, due)
        names = {name for name in names if name in files}
        busy = set(filter(self._waits, names))
        with tempfile.TemporaryDirectory(prefix="rollscope-follow-") as scratch:
            sending = self._listing(names, Path(scratch))
            request = replace(request, appends=sending.appends)
            done = self._client.import_paths(sending.listing, request)
        self._import = self._import or done
        if done.status != "done" and not done.report.found_nothing:
            raise ConflictError(done.report.error or f"The import was {done.status}.")
        resend = set(done.report.resend)
        # Refused twice running, it is in a format whose episodes can span lines.
        self._sent_whole |= resend & self._refused
        self._refused = self._refused - sending.appends.keys() | resend
        self._sent |= {name: one for name, one in sending.sent.items() if name not in resend}
        names -= resend
        new, retry = self._errors.update(done.report, names, busy)
        self._events.problems(new)
        self._import = self._client.sum_up_import(done.id, self._errors.findings())
        self._events.imported(done.report, self._import)
        self._failures, self._has_read = 0, True
        self._unread = self._unread - names | resend
        self._to_recheck = (self._to_recheck - names) | retry | sending.cut
        self._cool_down(names, time.monotonic() - started)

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
        return NewImport(
            name,
            source=self._source,
            options=options,
            continues=continues,
            replace=self._replace and not self._has_read,
            reset_options=self._reset_options,
        )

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
        if not any(map(self._companions.may_use_tokenizer, due)):
            return set()
        found = {name for name in self._poller.files if name.endswith("/tokenizer.json")}
        return set() if not found or self._has_tokenizer() else found

    def _listing(self, names: set[str], scratch: Path) -> _Files:
        files = _Files()
        for number, name in enumerate(sorted(names)):
            path = files.listing.paths[name] = self._poller.listing.paths[name]
            if not is_plain_text(path):
                continue
            with path.open("rb") as file:
                end, tail = end_of_whole_lines(file, 0, self._settings)
            if self._is_busy(name) or not tail:
                files.cut |= {name} if tail else set()
            elif self._is_half_a_row(name, tail):
                self._events.message_once(
                    f"{name}: its last line has no line ending, and waits for one."
                )
            else:
                continue
            files.listing.sizes[name] = end
            sent = self._sent.pop(name, None)
            if sent and sent.size <= end and sent.begins(path):
                is_custom = isinstance(self._companions.readable.get(name), FieldMapReader)
                copy = files.listing.stand_ins[name] = scratch / str(number)
                files.appends[name] = sent.write_excerpt(path, end, copy, is_custom=is_custom)
                del files.listing.sizes[name]
            else:
                sent = Sent()
            is_alone = name in self._companions.readable and not self._companions.needs(name)
            if is_alone and name not in self._sent_whole and (sent := sent.including(path, end)):
                files.sent[name] = sent
        return files

    def _is_half_a_row(self, name: str, tail: bytes) -> bool:
        """A writer's buffer can hold the rest for hours, and half a row reads as a row."""
        has_grown = self._poller.files[name].has_grown
        return has_grown and not tail.startswith(b"{") and name in self._companions.readable

    def _cool_down(self, names: set[str], seconds: float) -> None:
        now, files = time.monotonic(), self._poller.files
        self._not_before = {name: until for name, until in self._not_before.items() if until > now}
        total = sum(files[name].stamp[0] for name in names) or 1
        for name in names - self._sent.keys():  # Of those, only the new lines are read.
            parts = (one for one in (name, *self._companions.needs(name)) if one in files)
            share = min(1, sum(files[one].stamp[0] for one in parts) / total)
            self._not_before[name] = now + _COOLDOWN * seconds * share

    def _is_undone(self) -> bool:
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
            self._events.message(f"{self.place}: {error} Trying again.")
        self._failures += 1
        self._retry_at = time.monotonic() + math.ldexp(0.5, min(self._failures, 6))


def follow(followers: Sequence[Follower], settings: Settings) -> None:
    """Poll until every follower has stopped. Where a poll is slow, poll less often."""
    for follower in followers:
        follower.announce()
    while followers := [one for one in followers if not one.is_stopped]:
        for follower in followers:
            follower.step()
        looking = sum(follower.scan_seconds for follower in followers)
        time.sleep(max(settings.follow_poll_seconds, min(10 * looking, 30)))
