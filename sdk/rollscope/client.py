"""A client for a Rollscope server."""

import copy
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Self
from urllib.parse import quote

from rollscope.audit import Audit, AuditFinding
from rollscope.behaviours import Behaviour, Discovery, Finding, NewTracker, Tracker, TrackQuery
from rollscope.conditions import Where, conditions
from rollscope.errors import NotFoundError
from rollscope.exports import ExportQuery, ExportSize
from rollscope.listing import Listing
from rollscope.memory import Decoding, GroupMemory, HubModel, RunMemory, Tokenizer
from rollscope.model import Split
from rollscope.paging import paged
from rollscope.previews import Preview
from rollscope.queries import (
    EpisodeQuery,
    Findings,
    GroupQuery,
    NewImport,
    NoteQuery,
    RenderQuery,
    RunChange,
    SearchScope,
)
from rollscope.reading import ImportOptions
from rollscope.replies import (
    DescriptorMap,
    EpisodeDetail,
    EpisodePage,
    EpisodeSummary,
    Field,
    Format,
    GroupDetail,
    GroupPage,
    GroupSummary,
    Import,
    Overview,
    Run,
    SeriesValues,
    TraceValues,
    Undone,
)
from rollscope.rows import Rows
from rollscope.service import Progress
from rollscope.tasks import (
    Comparison,
    ComparisonQuery,
    TaskDetail,
    TaskKind,
    TaskMap,
    TaskQuery,
    TaskSummary,
)
from rollscope.team import Caller, NewNote, NewShare, NewToken, Note, NotePage, Share, Token
from rollscope.transport import Transport, connection_from_environment
from rollscope.uploading import preview, upload


class Client:
    """Safe to share between threads. `run` is a run's name or id."""

    def __init__(
        self, server: str | None = None, token: str | None = None, *, direct: bool = False
    ) -> None:
        """The defaults are ROLLSCOPE_SERVER and ROLLSCOPE_TOKEN. `direct` bypasses HTTP proxies."""
        self._transport = Transport(*connection_from_environment(server, token), direct=direct)
        self._call = self._transport.call

    def with_token(self, token: str | None) -> Self:
        """A client for another caller, which shares this one's connections."""
        other = copy.copy(self)
        other._transport = self._transport.with_token(token)
        other._call = other._transport.call
        return other

    def me(self) -> Caller:
        return self._call(Caller, "GET", "me")

    def runs(self) -> Rows[Run]:
        return Rows(Run, self._call(list[Run], "GET", "runs"))

    def list_episodes(
        self,
        run: str,
        *filters: Where,
        where: Where = (),
        search: str = "",
        regex: bool = False,
        match_case: bool = False,
        within: SearchScope = "all",
        sort: str | None = None,
        limit: int | None = None,
        **equal: object,
    ) -> Rows[EpisodeSummary]:
        """All that match: `list_episodes(run, "reward<0.5", outcome="truncated")`."""
        wanted = conditions((*filters, where), equal)

        def fetch(offset: int, size: int) -> tuple[int, list[EpisodeSummary]]:
            query = EpisodeQuery(wanted, search, regex, match_case, within, sort, offset, size)
            page = self.episodes(run, query)
            return page.total, page.episodes

        return Rows(EpisodeSummary, paged(fetch, _at_most(limit)))

    def list_groups(
        self,
        run: str,
        *filters: Where,
        where: Where = (),
        sort: str | None = None,
        limit: int | None = None,
        **equal: object,
    ) -> Rows[GroupSummary]:
        """All that match: `list_groups(run, "train_step>=10", signal="all_wrong")`."""
        wanted = conditions((*filters, where), equal)

        def fetch(offset: int, size: int) -> tuple[int, list[GroupSummary]]:
            page = self.groups(run, GroupQuery(wanted, sort, offset, size))
            return page.total, page.groups

        return Rows(GroupSummary, paged(fetch, _at_most(limit)))

    def list_tasks(
        self,
        run: str,
        *,
        split: Split | None = None,
        kind: TaskKind | None = None,
        solved_above: float | None = None,
        sort: str | None = None,
        limit: int | None = None,
    ) -> Rows[TaskSummary]:
        def fetch(offset: int, size: int) -> tuple[int, list[TaskSummary]]:
            page = self.tasks(run, TaskQuery(split, solved_above, kind, sort, offset, size))
            return page.total, page.rows

        return Rows(TaskSummary, paged(fetch, _at_most(limit), lambda row: row.task))

    def list_discoveries(self, run: str, *, split: Split | None = None) -> Rows[Finding]:
        """Phrases that rise, fall, pay or cost. Strongest first."""
        return Rows(Finding, self.discover(run, split).findings)

    def list_audit_findings(self, run: str, *, split: Split | None = None) -> Rows[AuditFinding]:
        return Rows(AuditFinding, self.audit(run, split).findings)

    def run(self, run: str) -> Run:
        return self._call(Run, "GET", self._run_path(run))

    def change_run(self, run: str, change: RunChange) -> Run:
        return self._call(Run, "PATCH", self._run_path(run), change)

    def delete_run(self, run: str) -> None:
        self._transport.send("DELETE", self._run_path(run), None, "")

    def overview(self, run: str, split: Split | None = None) -> Overview:
        return self._call(Overview, "GET", f"{self._run_path(run)}/overview", split=split)

    def descriptors(
        self, run: str, split: Split = "train", x: int = 0, y: int = 1
    ) -> DescriptorMap:
        path = f"{self._run_path(run)}/descriptors"
        return self._call(DescriptorMap, "GET", path, split=split, x=x, y=y)

    def tokenizer(self, run: str) -> Tokenizer | None:
        found = self._call(list[Tokenizer], "GET", f"{self._run_path(run)}/tokenizers")
        return found[0] if found else None

    def set_tokenizer(self, run: str, name: str, json: bytes | None = None) -> Decoding:
        """`json` is the content of a `tokenizer.json`. Without it, `name` is a model on the hub."""
        path = f"{self._run_path(run)}/tokenizers"
        if json is None:
            return self._call(Decoding, "POST", path, HubModel(name))
        reply = self._transport.send("PUT", path, json, "application/octet-stream", name=name)
        return self._transport.decode(reply, Decoding)

    def run_memory(self, run: str, split: Split | None = None) -> RunMemory:
        return self._call(RunMemory, "GET", f"{self._run_path(run)}/memory", split=split)

    def group_memory(self, group_id: str) -> GroupMemory:
        return self._call(GroupMemory, "GET", f"{_path('group', group_id)}/memory")

    def fields(self, run: str) -> list[Field]:
        return self._call(list[Field], "GET", f"{self._run_path(run)}/fields")

    def episodes(self, run: str, query: EpisodeQuery | None = None) -> EpisodePage:
        params = asdict(query or EpisodeQuery())
        return self._call(EpisodePage, "GET", f"{self._run_path(run)}/episodes", **params)

    def episode(self, episode_id: str) -> EpisodeDetail:
        return self._call(EpisodeDetail, "GET", _path("episode", episode_id))

    def series(self, episode_id: str, name: str, offset: int = 0, limit: int = 8) -> SeriesValues:
        """`offset` and `limit` count columns."""
        path = f"{_path('episode', episode_id)}/series"
        return self._call(SeriesValues, "GET", path, name=name, offset=offset, limit=limit)

    def traces(self, episode_id: str, turn: int | None = None) -> list[TraceValues]:
        path = f"{_path('episode', episode_id)}/traces"
        return self._call(list[TraceValues], "GET", path, turn=turn)

    def source(self, episode_id: str) -> bytes:
        """The record that the episode was read from."""
        return self._transport.send("GET", f"{_path('episode', episode_id)}/source", None, "")

    def render(self, query: RenderQuery, out: Path) -> str:
        """Write an export, and return its media type: `application/zip` for several files."""
        return self._transport.download(
            "render",
            out,
            id=query.ids,
            format=query.format,
            fps=query.fps,
            camera=query.cameras,
            camera_layout=query.camera_layout,
        )

    def export(self, run: str, query: ExportQuery, out: Path) -> None:
        self._transport.download(f"{self._run_path(run)}/export", out, **asdict(query))

    def export_size(self, run: str, query: ExportQuery) -> ExportSize:
        return self._call(ExportSize, "GET", f"{self._run_path(run)}/export/size", **asdict(query))

    def groups(self, run: str, query: GroupQuery | None = None) -> GroupPage:
        params = asdict(query or GroupQuery())
        return self._call(GroupPage, "GET", f"{self._run_path(run)}/groups", **params)

    def group(self, group_id: str) -> GroupDetail:
        return self._call(GroupDetail, "GET", _path("group", group_id))

    def formats(self) -> list[Format]:
        return self._call(list[Format], "GET", "formats")

    def import_paths(
        self, paths: Sequence[Path] | Listing, request: NewImport, progress: Progress | None = None
    ) -> Import:
        """Upload files, folders or archives, and wait until they have been read."""
        return upload(self._transport, paths, request, progress or (lambda *_: None))

    def preview_paths(
        self, paths: Sequence[Path], options: ImportOptions, progress: Progress | None = None
    ) -> Preview:
        """What an import would store. The server reads for up to a minute, and keeps nothing."""
        return preview(self._transport, paths, options, progress or (lambda *_: None))

    def imports(self, run: str | None = None) -> list[Import]:
        run_id = None if run is None else self.run(run).id
        return self._call(list[Import], "GET", "imports", run=run_id)

    def get_import(self, import_id: str) -> Import:
        return self._call(Import, "GET", _path("import", import_id))

    def sum_up_import(self, import_id: str, findings: Findings) -> Import:
        """Make the report of a continued import cover all its rounds."""
        return self._call(Import, "POST", f"{_path('import', import_id)}/summary", findings)

    def undo_import(self, import_id: str) -> Undone:
        return self._call(Undone, "POST", f"{_path('import', import_id)}/undo")

    def tasks(self, run: str, query: TaskQuery) -> TaskMap:
        return self._call(TaskMap, "GET", f"{self._run_path(run)}/tasks", **asdict(query))

    def task(
        self, run: str, task: str, split: Split | None = None, solved_above: float | None = None
    ) -> TaskDetail:
        path = f"{self._run_path(run)}/task"
        params = {"task": task, "split": split, "solved_above": solved_above}
        return self._call(TaskDetail, "GET", path, **params)

    def compare_runs(self, query: ComparisonQuery) -> Comparison:
        params = {"run": query.runs, "split": query.split, "by": query.by, "limit": query.limit}
        return self._call(Comparison, "GET", "comparison", **params)

    def track(
        self, run: str, query: TrackQuery, split: Split | None = None, seconds: float | None = None
    ) -> Behaviour:
        """With `seconds`, it may have scanned only a part. The next call carries on."""
        path = f"{self._run_path(run)}/track"
        return self._call(Behaviour, "GET", path, **asdict(query), split=split, seconds=seconds)

    def audit(self, run: str, split: Split | None = None) -> Audit:
        return self._call(Audit, "GET", f"{self._run_path(run)}/audit", split=split)

    def discover(self, run: str, split: Split | None = None) -> Discovery:
        return self._call(Discovery, "GET", f"{self._run_path(run)}/discover", split=split)

    def trackers(self, run: str) -> list[Tracker]:
        return self._call(list[Tracker], "GET", f"{self._run_path(run)}/trackers")

    def save_tracker(self, run: str, tracker: NewTracker) -> Tracker:
        return self._call(Tracker, "POST", f"{self._run_path(run)}/trackers", tracker)

    def delete_tracker(self, tracker_id: str) -> None:
        self._transport.send("DELETE", _path("tracker", tracker_id), None, "")

    def notes(self, run: str, query: NoteQuery | None = None) -> NotePage:
        params = asdict(query or NoteQuery())
        return self._call(NotePage, "GET", f"{self._run_path(run)}/notes", **params)

    def add_note(self, episode_id: str, note: NewNote) -> Note:
        return self._call(Note, "POST", f"{_path('episode', episode_id)}/notes", note)

    def delete_note(self, note_id: str) -> None:
        self._transport.send("DELETE", _path("note", note_id), None, "")

    def shares(self, target: str | None = None) -> list[Share]:
        return self._call(list[Share], "GET", "shares", target=target)

    def create_share(self, request: NewShare) -> Share:
        return self._call(Share, "POST", "shares", request)

    def revoke_share(self, share_id: str) -> None:
        self._transport.send("DELETE", _path("share", share_id), None, "")

    def tokens(self) -> list[Token]:
        return self._call(list[Token], "GET", "tokens")

    def create_token(self, request: NewToken) -> Token:
        return self._call(Token, "POST", "tokens", request)

    def revoke_token(self, name: str) -> None:
        self._transport.send("DELETE", _path("token", name), None, "")

    def close(self) -> None:
        self._transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run_path(self, run: str) -> str:
        if not _fits_a_path(run):
            run = next((known.id for known in self.runs() if known.name == run), run)
        return _path("run", run)


def _at_most(limit: int | None) -> int:
    return sys.maxsize if limit is None else limit


def _fits_a_path(name: str) -> bool:
    """Servers decode `%2F` and collapse `..` before they route."""
    return "/" not in name and bool(name.strip("."))


def _path(kind: str, name: str) -> str:
    if not _fits_a_path(name):
        raise NotFoundError(f"There is no {kind} {name!r}.")
    return f"{kind}s/{quote(name, safe='', errors='replace')}"
