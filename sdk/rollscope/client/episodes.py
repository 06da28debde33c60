"""Calls for episodes and groups: a page of them, one in full, or a file."""

from dataclasses import asdict
from pathlib import Path

from rollscope.client.calls import Calls, path_of
from rollscope.episodes import (
    EpisodeDetail,
    EpisodePage,
    EpisodeQuery,
    Field,
    SeriesValues,
    TraceValues,
)
from rollscope.exports import ExportQuery, ExportSize
from rollscope.groups import GroupDetail, GroupPage, GroupQuery
from rollscope.renders import RenderQuery


class EpisodeCalls(Calls):
    def fields(self, run: str) -> list[Field]:
        return self._call(list[Field], "GET", f"{self._run_path(run)}/fields")

    def episodes(self, run: str, query: EpisodeQuery | None = None) -> EpisodePage:
        params = asdict(query or EpisodeQuery())
        return self._call(EpisodePage, "GET", f"{self._run_path(run)}/episodes", **params)

    def episode(self, episode_id: str) -> EpisodeDetail:
        return self._call(EpisodeDetail, "GET", path_of("episode", episode_id))

    def series(self, episode_id: str, name: str, offset: int = 0, limit: int = 8) -> SeriesValues:
        """`offset` and `limit` count columns."""
        path = f"{path_of('episode', episode_id)}/series"
        return self._call(SeriesValues, "GET", path, name=name, offset=offset, limit=limit)

    def traces(self, episode_id: str, turn: int | None = None) -> list[TraceValues]:
        path = f"{path_of('episode', episode_id)}/traces"
        return self._call(list[TraceValues], "GET", path, turn=turn)

    def source(self, episode_id: str) -> bytes:
        """The record that the episode was read from."""
        return self._transport.send("GET", f"{path_of('episode', episode_id)}/source", None, "")

    def groups(self, run: str, query: GroupQuery | None = None) -> GroupPage:
        params = asdict(query or GroupQuery())
        return self._call(GroupPage, "GET", f"{self._run_path(run)}/groups", **params)

    def group(self, group_id: str) -> GroupDetail:
        return self._call(GroupDetail, "GET", path_of("group", group_id))

    def render(self, query: RenderQuery, out: str | Path) -> str:
        """Write an export, and return its media type: `application/zip` for several files."""
        return self._transport.download(
            "render",
            Path(out),
            id=query.ids,
            format=query.format,
            fps=query.fps,
            camera=query.cameras,
            camera_layout=query.camera_layout,
        )

    def export(self, run: str, query: ExportQuery, out: str | Path) -> None:
        path = f"{self._run_path(run)}/export"
        self._transport.download(path, Path(out), **asdict(query))

    def export_size(self, run: str, query: ExportQuery) -> ExportSize:
        return self._call(ExportSize, "GET", f"{self._run_path(run)}/export/size", **asdict(query))
