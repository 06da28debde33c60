"""The data commands' way into a store on this machine, with no server running."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rollscope.audit import Audit
from rollscope.behaviours import Behaviour, Discovery, TrackQuery
from rollscope.episodes import EpisodeDetail, EpisodePage, EpisodeQuery
from rollscope.errors import NotFoundError
from rollscope.exports import ExportQuery, ExportSize
from rollscope.groups import GroupPage, GroupQuery
from rollscope.imports import Import, ImportFindings, NewImport, Undone
from rollscope.listing import Listing, list_files
from rollscope.memory import Decoding, Tokenizer
from rollscope.model import Split
from rollscope.previews import Preview
from rollscope.reading import ImportOptions
from rollscope.renders import RenderQuery
from rollscope.runs import Run, RunChange
from rollscope.service import Progress
from rollscope.tasks import Comparison, ComparisonQuery, TaskDetail, TaskMap, TaskQuery
from rollscope.team import NewToken, Token
from rollscope_backend.ingest.pipeline import run_import
from rollscope_backend.ingest.preview import preview
from rollscope_backend.ingest.tokenizers import redecode
from rollscope_backend.ingest.tokenizers.hub import hub_tokenizer
from rollscope_backend.ingest.tokenizers.stored import describe_tokenizer
from rollscope_backend.readers.options import check_options
from rollscope_backend.services import audit as auditing
from rollscope_backend.services import episodes, groups, imports, run_comparison, runs
from rollscope_backend.services import tasks as mapping
from rollscope_backend.services.access import tokens
from rollscope_backend.services.behaviours import discovery, phrase_tracking
from rollscope_backend.services.export import download
from rollscope_backend.services.run_cache import RunCache
from rollscope_backend.settings import Settings
from rollscope_backend.store import open_store
from rollscope_backend.tokenizer import RunTokenizer


class LocalService:
    """Implements `rollscope.service.Service` with the functions that the routes call."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.store = open_store(settings)
        self._cache = RunCache(self.store)

    def runs(self) -> list[Run]:
        return runs.list_runs(self._cache)

    def run(self, run: str) -> Run:
        return runs.describe_run(self._cache, self._cache.run(run))

    def change_run(self, run: str, change: RunChange) -> Run:
        return runs.change_run(self._cache, self._cache.run(run), change)

    def delete_run(self, run: str) -> None:
        runs.delete_run(self.store, self._settings, self._cache.run(run).id)

    def tokenizer(self, run: str) -> Tokenizer | None:
        return describe_tokenizer(self.store, self._cache.run(run))

    def set_tokenizer(self, run: str, name: str, json: bytes | None = None) -> Decoding:
        row = self._cache.run(run)
        given = hub_tokenizer(name, self._settings) if json is None else RunTokenizer(name, json)
        return redecode.give_tokenizer(self.store, row, given)

    def episodes(self, run: str, query: EpisodeQuery) -> EpisodePage:
        return episodes.list_episodes(self._cache, self._cache.run(run), query)

    def episode(self, episode_id: str) -> EpisodeDetail:
        return episodes.episode_detail(self._cache, episode_id)

    def source(self, episode_id: str) -> bytes:
        return episodes.episode_source(self._cache, episode_id)

    def render(self, query: RenderQuery, out: Path) -> str:
        from rollscope_backend.services.media import plans, renderer

        plan = plans.plan_export(self._cache, query)
        renderer.Renderer(self.store.blobs, self._settings.video_engine).write(plan, out)
        return plans.media_type(plan)

    def export(self, run: str, query: ExportQuery, out: Path) -> None:
        found = download.export(self._cache, self._cache.run(run), query, self._settings.data)
        with out.open("wb") as file:
            file.writelines(found.chunks)

    def export_size(self, run: str, query: ExportQuery) -> ExportSize:
        return download.export_size(self._cache, self._cache.run(run), query)

    def groups(self, run: str, query: GroupQuery) -> GroupPage:
        return groups.list_groups(self._cache, self._cache.run(run), query)

    def import_paths(
        self, paths: Sequence[Path] | Listing, request: NewImport, progress: Progress | None = None
    ) -> Import:
        listing = paths if isinstance(paths, Listing) else list_files(paths, self._settings.data)
        job = imports.create_import(self.store, request, uploaded=False)
        report = run_import(self.store, self._settings, job, listing, progress)
        try:
            return imports.get_import(self.store, job.id)
        except NotFoundError:  # Its run was deleted under it.
            return imports.describe_import(replace(job, status="failed", report=report))

    def preview_paths(
        self, paths: Sequence[Path], options: ImportOptions, progress: Progress | None = None
    ) -> Preview:
        check_options(options)
        listing = list_files(paths, leave_out=self._settings.data)
        return preview(self._settings, lambda _: listing, options)

    def imports(self, run: str | None = None) -> list[Import]:
        return imports.list_imports(self.store, None if run is None else self._cache.run(run).id)

    def get_import(self, import_id: str) -> Import:
        return imports.get_import(self.store, import_id)

    def sum_up_import(self, import_id: str, findings: ImportFindings) -> Import:
        return imports.sum_up_import(self.store, import_id, findings)

    def undo_import(self, import_id: str) -> Undone:
        return imports.undo_import(self.store, self._settings, import_id)

    def tasks(self, run: str, query: TaskQuery) -> TaskMap:
        return mapping.task_map(self._cache, self._cache.run(run), query)

    def task(
        self, run: str, task: str, split: Split | None = None, solved_above: float | None = None
    ) -> TaskDetail:
        return mapping.task_detail(self._cache, self._cache.run(run), task, split, solved_above)

    def compare_runs(self, query: ComparisonQuery) -> Comparison:
        return run_comparison.compare_runs(self._cache, query)

    def track(
        self, run: str, query: TrackQuery, split: Split | None = None, seconds: float | None = None
    ) -> Behaviour:
        return phrase_tracking.track(self._cache, self._cache.run(run), query, split, seconds)

    def audit(self, run: str, split: Split | None = None) -> Audit:
        return auditing.audit(self._cache, self._cache.run(run), split)

    def discover(self, run: str, split: Split | None = None) -> Discovery:
        return discovery.discover(self._cache, self._cache.run(run), split)

    def tokens(self) -> list[Token]:
        return tokens.list_tokens(self.store)

    def create_token(self, request: NewToken) -> Token:
        return tokens.create_token(self.store, request)

    def revoke_token(self, name: str) -> None:
        tokens.revoke_token(self.store, name)

    def close(self) -> None:
        self.store.close()
