"""Sorting a log's calls into episodes, holding only those that are still open."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator

from rollscope.errors import BadInputError, LimitError
from rollscope.model import Episode
from rollscope.reading import Entry, File, Problem, Record
from rollscope_backend.readers.formats.openenv.traffic import MAX_SESSIONS, Call, calls
from rollscope_backend.readers.toolkit import fields
from rollscope_backend.readers.toolkit.images import ImageLoader

GAP_RULE = "unscored, since some of its turns are missing from the log"

_MAX_OPEN_BYTES = 1 << 28


class Session(ABC):
    """One episode in the making."""

    def __init__(self) -> None:
        self.records: list[Record] = []
        self.size = 0
        self.has_begun = False
        self.is_over = False

    @abstractmethod
    def is_ended_by(self, call: Call) -> bool:
        """Whether the call belongs to the next episode."""

    @abstractmethod
    def add(self, call: Call) -> None:
        """Raises BadInputError for a call that makes no sense."""

    @abstractmethod
    def episode(self, loader: ImageLoader) -> Episode | None:
        """None if the server never answered."""


def read_sessions(file: File, begin: Callable[[], Session]) -> Iterator[Entry | Problem]:
    held = _OpenSessions(file, begin)
    try:
        for call in calls(file):
            yield from [call] if isinstance(call, Problem) else held.add(call)
    except (BadInputError, LimitError):
        yield from held.close_all()
        raise
    yield from held.close_all()


class _OpenSessions:
    def __init__(self, file: File, begin: Callable[[], Session]) -> None:
        self._file = file
        self._begin = begin
        self._sessions: dict[str | None, Session] = {}
        """The one that has been silent longest comes first."""
        self._size = 0
        self._latest: str | None = None

    def add(self, call: Call) -> Iterator[Entry | Problem]:
        key = self._latest if call.session is None else call.session
        # A finished episode waits only for the state requests that directly follow it.
        latest = self._sessions.get(self._latest)
        if latest and latest.is_over and key != self._latest:
            yield from self._close(self._latest)
        try:
            if key in self._sessions and self._sessions[key].is_ended_by(call):
                yield from self._close(key)
            session = self._sessions.get(key) or self._begin()
            session.add(call)
        except BadInputError as error:
            yield Problem(str(error), call.records[-1].line)
            return
        if not session.has_begun:
            return
        size = sum(len(record.raw) for record in call.records)
        session.records += call.records
        session.size += size
        self._size += size
        self._sessions.pop(key, None)
        self._sessions[key], self._latest = session, key
        while len(self._sessions) > (1 if self._size > _MAX_OPEN_BYTES else MAX_SESSIONS):
            yield from self._close(next(iter(self._sessions)))

    def close_all(self) -> Iterator[Entry | Problem]:
        for key in sorted(self._sessions, key=lambda key: self._sessions[key].records[0].line):
            yield from self._close(key)

    def _close(self, key: str | None) -> Iterator[Entry | Problem]:
        session = self._sessions.pop(key)
        self._size -= session.size
        first = session.records[0]
        loader = ImageLoader(self._file, first.line)
        if episode := session.episode(loader):
            source = b"\n".join(
                fields.json_bytes(record.fields) if loader.replaced else record.raw
                for record in session.records
            )
            yield Entry(episode, source, first.line, identity=first.raw)
            yield from loader.problems
