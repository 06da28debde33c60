"""Giving a run a tokenizer, and decoding its stored episodes again from their source records."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from typing import Any

from rollscope import wire
from rollscope.memory import Decoding, Tokenizer
from rollscope.reading import Entry, ImportOptions
from rollscope_backend.ingest.summarize import prepare
from rollscope_backend.ingest.tokenizers.stored import keep_tokenizer
from rollscope_backend.loaded_episode import LoadedEpisode
from rollscope_backend.readers.formats.slime import memagent, memagent_decoder
from rollscope_backend.readers.formats.slime.reader import SlimeReader
from rollscope_backend.readers.toolkit import fields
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
"""Of samples that need no decoding, and serve only to tell a wrong tokenizer."""


def give_tokenizer(
    store: Store, run: RunRow, tokenizer: RunTokenizer, *, only_undecoded: bool = False
) -> Decoding:
    """Raises MisfitError, having changed nothing, if it fits none of the episodes tried.

    Each block is committed by itself, so doing it again finishes what was cut short.
    """
    result = Decoding(Tokenizer(tokenizer.name, tokenizer.digest), False, 0, 0)
    first_misfit = None
    for block in _blocks(store, run, only_undecoded):
        revisions: list[tuple[EpisodeRow, Prepared, Body]] = []
        for opened in block:
            source = opened.block.piece(Section.SOURCE, opened.row.slot)
            episode, sample = opened.whole_episode, sample_of(source)
            try:
                if memagent.CHUNKS not in episode.metrics:
                    result.checked |= _check_plain(sample, tokenizer)
                elif memagent_decoder.decode(episode, sample, tokenizer):
                    item, body = prepare(Entry(episode, source), ImportOptions())
                    revisions.append((opened.row, item, body))
            except memagent_decoder.MisfitError as error:
                first_misfit = first_misfit or error
                result.misfits += 1
        if revisions:
            if not result.decoded:
                keep_tokenizer(store, run, tokenizer)
            revise_episodes(store, run.id, revisions)
            result.checked = True
            result.decoded += len(revisions)
    if first_misfit and not result.checked:
        raise memagent_decoder.MisfitError(_wrong_tokenizer(tokenizer, first_misfit))
    keep_tokenizer(store, run, tokenizer)
    fill_segments(store, run.id)
    store.settle()
    return result


def _wrong_tokenizer(tokenizer: RunTokenizer, misfit: Exception) -> str:
    return f"{tokenizer.name} is not the policy's tokenizer: {misfit}. Give the model's own."


def _check_plain(sample: dict[str, Any], tokenizer: RunTokenizer) -> bool:
    """A MemAgent sample's top-level ids are those of all its calls, not of its reply."""
    return not memagent.is_memagent(sample) and memagent_decoder.check_reply(sample, tokenizer)


def sample_of(source: bytes) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        return fields.as_mapping(wire.parse(source))
    return {}


def _blocks(store: Store, run: RunRow, only_undecoded: bool) -> Iterator[list[LoadedEpisode]]:
    checks: Counter[int] = Counter()

    def is_wanted(row: EpisodeRow) -> bool:
        metrics = wire.parse(row.summary.metrics.encode())
        if memagent.CHUNKS in metrics:
            return not (only_undecoded and memagent_decoder.DECODED in metrics)
        checks[row.stream] += 1
        return checks[row.stream] <= _CHECKS_PER_FILE

    with store.reading() as connection:
        numbers = episodes_of_format(connection, run.id, SlimeReader.title)
    for chunk in in_chunks(numbers):
        with store.reading() as connection:
            found = episodes_numbered(connection, run.id, chunk)
        rows = [found[number] for number in chunk if number in found]
        for number, together in groupby(filter(is_wanted, rows), lambda row: row.block):
            for _, block in scan_blocks(store, run.id, [number]):
                yield [LoadedEpisode(run, row, block) for row in together]
