"""The one ingest loop: from a reader's entries to rows. Files, loggers and previews all use it."""

from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct

from rollscope.errors import BadInputError, LimitError, UnavailableError
from rollscope.reader_kinds import TokenIdReader
from rollscope.reading import Entry, ImportOptions, Problem, Reader
from rollscope_backend.ingest.summarize import prepare
from rollscope_backend.readers.io.file_tree import TreeFile
from rollscope_backend.readers.problems import reader_problem
from rollscope_db.blocks import Body
from rollscope_db.prepared_rows import Prepared

Decode = Callable[[TokenIdReader, Entry], bool]
"""Turns an entry's token ids into text, and returns whether it could."""

_INVALID_REWARDS = "Some rewards are NaN or infinite. They count as unscored."
_BURST_ENTRIES = 48
_BURST_BYTES = 200_000


class Row(Struct, gc=False):
    """An episode that is ready to be stored."""

    entry: Entry
    prepared: Prepared
    body: Body
    notes: list[str]
    """For the import report."""
    has_token_ids: bool
    """No tokenizer could decode its text."""


class Entries:
    """A reader's output for one file. If the reader raises, a last Problem says why."""

    def __init__(self, reader: Reader, file: TreeFile, options: ImportOptions) -> None:
        self._reader, self._file, self._options = reader, file, options
        self.stopped_early = False

    def __iter__(self) -> Iterator[Entry | Problem]:
        # Reading many small entries and then preparing them is a sixth faster than alternating.
        burst: list[Entry | Problem] = []
        size, media = 0, self._file.media
        try:
            for entry in self._reader.read(self._file, self._options):
                if not isinstance(entry, Problem):
                    size += len(entry.source)
                    is_small = not (media or entry.episode.series or entry.episode.traces)
                    if is_small and size < _BURST_BYTES and len(burst) < _BURST_ENTRIES:
                        burst.append(entry)
                        continue
                ready, burst, size = [*burst, entry], [], 0
                yield from ready
        except Exception as error:
            yield from burst
            self.stopped_early = True
            yield reader_problem(self._reader, error, "the rest was not read")
        else:
            yield from burst


def rows_from(
    entries: Iterable[Entry | Problem],
    reader: Reader,
    options: ImportOptions,
    decode: Decode | None = None,
) -> Iterator[Row | Problem]:
    """Yield exactly one result for each entry. A bad entry costs only itself."""
    id_reader = reader if isinstance(reader, TokenIdReader) else None
    for entry in entries:
        if isinstance(entry, Problem):
            yield entry
            continue
        try:
            has_token_ids = (
                id_reader is not None
                and id_reader.text_form(entry.episode.metrics) == "token_ids"
                and not (decode and decode(id_reader, entry))
            )
            prepared, body = prepare(entry, options)
        except (BadInputError, LimitError) as error:
            yield Problem(str(error), entry.line)
            continue
        except (UnavailableError, OSError):
            raise  # From the store, which holds the run's tokenizer.
        except Exception as error:
            yield Problem(
                reader_problem(reader, error, "the record was left out").cause, entry.line
            )
            continue
        notes = [*entry.notes, _INVALID_REWARDS] if prepared.summary.invalid_reward else entry.notes
        yield Row(entry, prepared, body, notes, has_token_ids)
