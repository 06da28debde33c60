"""The reader protocol: a reader recognises a file by content and yields episodes or problems."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Any, ClassVar, Literal, Protocol

from msgspec import Struct

from rollscope.errors import BadInputError, LimitError
from rollscope.model import Episode, Estimator, Image, Split, Video
from rollscope.notes import Note

Layout = Literal["policy-time", "time-env", "env-time"]


@dataclass(frozen=True, kw_only=True)
class ImportOptions:
    """What a user can tell an import, to override what it would infer."""

    format: str | None = None
    """The name of the reader to use."""
    group_size: int | None = None
    """Rollouts per group, for sources whose groups are known only by position."""
    split: Split | None = None
    reward_key: str | None = None
    """Which entry counts, where a reward is a dict."""
    obs_size: int | None = None
    """With the next two: how a replay buffer's columns divide."""
    action_size: int | None = None
    descriptor_size: int | None = None
    envs: int | None = None
    """How many envs' steps are interleaved in a flat table of transitions."""
    write_position: int | None = None
    """The oldest row of a full replay buffer."""
    episode_length: int | None = None
    """The length of each policy's block of rows, in a buffer that an emitter filled."""
    layout: Layout | None = None
    """The axes of a batch of transitions. `policy-time` keeps each row's first episode only."""
    tokenizer: str | None = None
    """The name of a file within the import, else of a model on the Hugging Face hub."""
    map: dict[str, str] | None = None
    """Where a home-made file keeps each field: `{"reward": "info.score"}`. Empty means nowhere."""


class Problem(Struct, frozen=True):
    """A record or a file that could not be read."""

    cause: str
    line: int | None = None
    """Counted from 1. Where there are no lines, the cause names the place."""
    file: str | None = None
    """Left out, it is the file being read."""

    def __str__(self) -> str:
        place = f"{self.file} line {self.line}" if self.line else self.file
        return f"{place}: {self.cause}" if place else self.cause


class Line(Struct, frozen=True, gc=False):
    number: int
    raw: bytes
    """UTF-8, without its line ending."""


class Record(Struct, frozen=True, gc=False):
    """One JSON object of a file."""

    line: int
    raw: bytes
    fields: dict[str, Any]


class Restored(Struct, frozen=True):
    """What an episode brings along from the store that it was exported from."""

    group: str | None
    """Tells apart groups whose labels are equal."""
    notes: list[Note]
    lacks_media: bool
    """It must not replace a copy that has its pictures."""


class Entry(Struct):
    """An episode, with what the importer needs to store it exactly once."""

    episode: Episode
    source: bytes
    """The source record, kept for viewing. Several records are joined by newlines."""
    line: int | None = None
    identity: bytes | None = None
    """For an episode made of several records, the first, so that it keeps its id as it grows."""
    grouping: str | None = None
    """How the group was formed, for the import report: "by `group_index`, within each step"."""
    local_group: bool = False
    """The group's label means something only within this file."""
    notes: list[str] = []
    """For the import report: what was inferred about the file as a whole."""
    restored: Restored | None = None
    """Set for an episode that was stored before, so that nothing is inferred a second time."""


class File(Protocol):
    """One file of an import. Compression and text encodings are already undone."""

    name: str
    """Its path within the import, with forward slashes."""

    @property
    def head(self) -> bytes:
        """The first 64 KiB."""

    @property
    def sample(self) -> list[dict[str, Any]]:
        """The first few JSON objects that parse. Empty for other kinds of file."""

    def open(self) -> IO[bytes]:
        """A stream of the content."""

    def open_whole(self) -> IO[bytes]:
        """A seekable stream, for formats read as one document. Raises LimitError if too large."""

    def lines(self) -> Iterator[Line | Problem]:
        """The lines that are not blank."""

    def records(self) -> Iterator[Record | Problem]:
        """The JSON objects, whether one to a line, in one array, or pretty-printed."""

    def sibling(self, path: str) -> "File | None":
        """The file at a path relative to this one's folder. None if it is not in the import."""

    def files_in(self, folder: str) -> "Sequence[File]":
        """The import's files at any depth of a folder, given relative to this one's."""

    def image(self, data: bytes) -> Image:
        """Check a picture and keep it for the episode that uses it. Raises BadInputError."""

    def video(self) -> Video:
        """Check that this file is a whole video, and keep it likewise. Raises BadInputError."""


class Reader(ABC):
    """Reads one format. Plug-ins register a subclass under the entry point `rollscope.readers`."""

    name: ClassVar[str]
    """What `--format` calls it."""
    title: ClassVar[str]
    """What the import report calls it."""
    estimator: ClassVar[Estimator] = Estimator()
    """The producer's own advantage formula."""
    cuts_episodes: ClassVar[bool] = False
    """Options decide where its episodes begin, so a new reading of a file replaces the last."""
    uses_tokenizer: ClassVar[bool] = False
    """The run keeps a `tokenizer.json` that is imported with this format's files."""
    when_empty: ClassVar[str] = "it holds no episodes"
    """Why a file that gave neither an episode nor a problem is skipped."""

    @abstractmethod
    def recognises(self, file: File) -> bool:
        """Decide by content, from `file.head` or `file.sample`."""

    @abstractmethod
    def read(self, file: File, options: ImportOptions) -> Iterator[Entry | Problem]:
        """Yield as it goes. BadInputError gives up on the rest of the file."""

    def reads_records_alone(self, file: File, options: ImportOptions) -> bool:
        """True if `read` takes `file.records()` once, and no record's entries depend on another.

        Several processes can then each read a part of one large file.
        """
        return False

    def explain_skip(
        self, file: File, reason: str, *, is_last_resort: bool
    ) -> str | Problem | None:
        """Improve on `reason` for a file that no reader recognised, or return None.

        A Problem makes it an error. `is_last_resort` means that the import holds no known file.
        """
        return None

    def estimator_for(self, file: File) -> Estimator:
        """For a format whose files state their own formula."""
        return self.estimator

    def companions(self, file: File) -> Iterable[File]:
        """Other files that belong to this one, and so are neither skipped nor read alone."""
        return ()

    def marks(self, file: File) -> Sequence[bytes] | None:
        """What identifies a source whose records do not: a binary file, or a group of files.

        Two sources hold the same episodes if one's marks are the start of the other's, and the
        one with fewer never revises them. Each entry then needs an `identity`.
        """
        return None

    def scope(self, file: File) -> str:
        """What the path says about the episodes and the content does not, such as the step.

        Equal files count as one only if their scopes are equal too.
        """
        return ""


def convert_each(
    file: File, convert: Callable[[Record], Entry | None]
) -> Iterator[Entry | Problem]:
    """Convert a file record by record. One that raises BadInputError is reported with its line."""
    for record in file.records():
        if isinstance(record, Problem):
            yield record
            continue
        try:
            entry = convert(record)
        except (BadInputError, LimitError) as error:
            yield Problem(str(error), record.line)
            continue
        if entry is not None:
            entry.line = record.line
            yield entry
