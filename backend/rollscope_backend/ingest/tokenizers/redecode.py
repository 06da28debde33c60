"""Giving a run a tokenizer, and decoding its stored episodes again from their source records."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from rollscope import wire
from rollscope.memory import Decoding, Tokenizer
from rollscope.reader_kinds import TokenIdReader, TokenizerMismatchError
from rollscope.reading import Entry, ImportOptions
from rollscope_backend.ingest.summarize import prepare
from rollscope_backend.ingest.tokenizers.stored import keep_tokenizer
from rollscope_backend.loaded_episode import LoadedEpisode
from rollscope_backend.readers.registry import readers
from rollscope_backend.tokenizer import RunTokenizer
from rollscope_db.blocks import Body, Section
from rollscope_db.column_cache import fill_segments
from rollscope_db.dialects import in_chunks
from rollscope_db.prepared_rows import Prepared
from rollscope_db.queries.blocks import scan_blocks
from rollscope_db.queries.episodes import EpisodeRow, episodes_numbered
from rollscope_db.queries.runs import RunRow
from rollscope_db.queries.tokenizers import episodes_of_format
from rollscope_db.revise import revise_episodes
from rollscope_db.store import Store

_CHECKS_PER_FILE = 2
"""How many episodes that need no decoding are used to detect a wrong tokenizer."""


def give_tokenizer(
    store: Store, run: RunRow, tokenizer: RunTokenizer, *, only_undecoded: bool = False
) -> Decoding:
    """Raises TokenizerMismatchError, having changed nothing, if it fits no episode tried.

    Each block is committed by itself, so doing it again finishes what was cut short.
    """
    result = Decoding(Tokenizer(tokenizer.name, tokenizer.digest), False, 0, 0)
    first_mismatch = None
    for reader, block in _blocks(store, run, only_undecoded):
        revisions: list[tuple[EpisodeRow, Prepared, Body]] = []
        for opened in block:
            source = opened.block.piece(Section.SOURCE, opened.row.slot)
            episode = opened.whole_episode
            try:
                if reader.text_form(episode.metrics) == "text":
                    result.checked |= reader.check_tokenizer(source, tokenizer)
                elif reader.decode(episode, source, tokenizer):
                    item, body = prepare(Entry(episode, source), ImportOptions())
                    revisions.append((opened.row, item, body))
            except TokenizerMismatchError as error:
                first_mismatch = first_mismatch or error
                result.misfits += 1
        if revisions:
            if not result.decoded:
                keep_tokenizer(store, run, tokenizer)
            revise_episodes(store, run.id, revisions)
            result.checked = True
            result.decoded += len(revisions)
    if first_mismatch and not result.checked:
        raise TokenizerMismatchError(_wrong_tokenizer(tokenizer, first_mismatch))
    keep_tokenizer(store, run, tokenizer)
    fill_segments(store, run.id)
    store.checkpoint()
    return result


def _wrong_tokenizer(tokenizer: RunTokenizer, mismatch: Exception) -> str:
    return f"{tokenizer.name} is not the policy's tokenizer: {mismatch}. Give the model's own."


def _blocks(
    store: Store, run: RunRow, only_undecoded: bool
) -> Iterator[tuple[TokenIdReader, list[LoadedEpisode]]]:
    for reader in readers().values():
        if isinstance(reader, TokenIdReader):
            for block in _blocks_of(reader, store, run, only_undecoded):
                yield reader, block


def _blocks_of(
    reader: TokenIdReader, store: Store, run: RunRow, only_undecoded: bool
) -> Iterator[list[LoadedEpisode]]:
    checks: Counter[int] = Counter()

    def is_wanted(row: EpisodeRow) -> bool:
        form = reader.text_form(wire.parse(row.summary.metrics.encode()))
        if form != "text":
            return not (only_undecoded and form == "decoded")
        checks[row.stream] += 1
        return checks[row.stream] <= _CHECKS_PER_FILE

    with store.reading() as connection:
        numbers = episodes_of_format(connection, run.id, reader.title)
    for chunk in in_chunks(numbers):
        with store.reading() as connection:
            found = episodes_numbered(connection, run.id, chunk)
        rows = [found[number] for number in chunk if number in found]
        for number, together in groupby(filter(is_wanted, rows), lambda row: row.block):
            for _, block in scan_blocks(store, run.id, [number]):
                yield [LoadedEpisode(run, row, block) for row in together]
