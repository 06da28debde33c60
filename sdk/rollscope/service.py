"""What the data commands need, which a server and a local store both provide."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

from rollscope.queries import EpisodeQuery, GroupQuery, NewImport, RunChange
from rollscope.replies import EpisodeDetail, EpisodePage, GroupPage, Import, Run, Undone

Progress = Callable[[str, int, int], None]
"""Called with what is going on, the bytes done and the bytes in all."""


class Service(Protocol):
    """`run` is a run's name or id."""

    def runs(self) -> list[Run]: ...

    def run(self, run: str) -> Run: ...

    def change_run(self, run: str, change: RunChange) -> Run: ...

    def delete_run(self, run: str) -> None: ...

    def episodes(self, run: str, query: EpisodeQuery) -> EpisodePage: ...

    def episode(self, episode_id: str) -> EpisodeDetail: ...

    def source(self, episode_id: str) -> bytes: ...

    def groups(self, run: str, query: GroupQuery) -> GroupPage: ...

    def import_paths(
        self, paths: Sequence[Path], request: NewImport, progress: Progress | None = None
    ) -> Import: ...

    def imports(self, run: str | None = None) -> list[Import]: ...

    def undo_import(self, import_id: str) -> Undone: ...

    def close(self) -> None: ...
