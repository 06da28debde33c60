"""Between blocks and entries, so that a reader can merge episodes that are already packed."""

from functools import cache
from typing import cast

from rollscope import wire
from rollscope.model import Episode
from rollscope.reading import Entry, ImportOptions
from rollscope_backend.arrays import with_arrays
from rollscope_backend.ingest.summarize import prepare
from rollscope_db.blocks import Block, Body, Section
from rollscope_db.prepared_rows import Prepared, Summary

_TOO_LARGE = 1e300


class OpenBlock:
    """A block whose episodes are taken one at a time."""

    def __init__(self, data: Block) -> None:
        self._block, self._starts = data, cache(data.starts)

    def body(self, slot: int) -> Body:
        return cast(Body, tuple(self._piece(section, slot) for section in Section))

    def entry(self, slot: int, row: Summary, file: str) -> Entry:
        episode = wire.decode(self._piece(Section.EPISODE, slot), Episode)
        episode = with_arrays(episode, self._piece(Section.ARRAYS, slot))
        if invalid := row.invalid_reward:  # Or the merged episode would lose its flag.
            episode.reward = _TOO_LARGE if invalid == "too_large" else float(invalid)
        return Entry(episode, self._piece(Section.SOURCE, slot), row.line, file=file)

    def _piece(self, section: Section, slot: int) -> bytes:
        starts = self._starts(section)
        return self._block.section(section)[starts[slot] : starts[slot + 1]]


def prepare_in_place_of(merged: Entry, item: Prepared) -> tuple[Prepared, Body]:
    result, body = prepare(Entry(merged.episode, merged.source, merged.line), ImportOptions())
    result.summary.identity, result.keys = item.summary.identity, item.keys
    result.is_one_record = item.is_one_record
    return result, body


def is_same(one: Body, other: Body) -> bool:
    """The order of an episode's metrics and facts depends on which file came first."""
    if one[Section.SOURCE :] != other[Section.SOURCE :]:
        return False
    first, second = (wire.decode(body[Section.EPISODE], Episode) for body in (one, other))
    return first == second
