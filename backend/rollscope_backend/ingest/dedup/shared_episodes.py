"""Episodes that several files of a run hold, each in its own form. Their reader merges them."""

from collections.abc import Iterator

from sqlalchemy import Connection

from rollscope import wire
from rollscope.model import Episode
from rollscope.reading import Entry, ImportOptions, Reader
from rollscope_backend import ids
from rollscope_backend.arrays import with_arrays
from rollscope_backend.ingest.summarize import prepare
from rollscope_db.blocks import Block, Body, Section, pack
from rollscope_db.prepared_rows import Packed, Prepared, items_in
from rollscope_db.queries.blocks import load_block
from rollscope_db.queries.episode_keys import given_elsewhere
from rollscope_db.queries.episodes import EpisodeRow, episodes_numbered
from rollscope_db.queries.superseded import stored_as
from rollscope_db.store import Store
from rollscope_db.version import Version


class SharedEpisodes:
    """Finds the stored episodes that one file's entries stand for."""

    def __init__(self, store: Store, run_key: str, version: Version, reader: Reader) -> None:
        self._store, self._run_key, self._version, self._reader = store, run_key, version, reader
        self._claimed: set[int] = set()
        self._blocks: dict[int, Block] = {}

    def resolve(self, blocks: list[Packed]) -> dict[int, int]:
        """Return their numbers by identity, and put what was merged into the blocks."""
        items, aliases = items_in(blocks), {}
        for item in items:
            if item.exported_as.startswith(f"{self._run_key}-") and ids.is_episode_id(
                item.exported_as
            ):
                aliases[item.summary.identity] = ids.parse_episode_id(item.exported_as)[1]
                item.may_revise = False
        if keys := {key for item in items for key in item.keys}:
            with self._store.reading() as connection:
                version = self._version
                if holders := given_elsewhere(connection, version.run_id, version.stream, keys):
                    for packed in blocks:
                        aliases.update(self._merge_block(connection, packed, holders))
        return aliases

    def _merge_block(
        self, connection: Connection, packed: Packed, holders: dict[int, list[int]]
    ) -> Iterator[tuple[int, int]]:
        run_id, block = self._version.run_id, Block(packed.data)
        wanted = [
            list(dict.fromkeys(number for key in item.keys for number in holders.get(key, ())))
            for item in packed.items
        ]
        rows = episodes_numbered(connection, run_id, {one for some in wanted for one in some})
        identities = (item.summary.identity for item in packed.items)
        own = {
            o.identity: o.number
            for o in stored_as(connection, run_id, self._version.stream, identities)
        }
        merged: dict[int, Body] = {}
        for slot, item in enumerate(packed.items):
            identity = item.summary.identity
            for row in (rows[number] for number in wanted[slot] if number in rows):
                is_other = own.get(identity, row.number) != row.number
                if (
                    is_other
                    or row.number in self._claimed
                    or (row.is_superseded and identity not in own)
                ):
                    continue
                stored = self._entry(connection, row)
                if (result := self._reader.merge(stored, _entry_of(block, slot))) is None:
                    continue
                self._claimed.add(row.number)
                if result is stored:
                    item.may_revise = False
                else:
                    packed.items[slot], merged[slot] = _prepared(result, item)
                yield identity, row.number
                break
        if merged:
            packed.data = pack([merged.get(n) or block.body(n) for n in range(block.size)])

    def _entry(self, connection: Connection, row: EpisodeRow) -> Entry:
        if row.block not in self._blocks:
            self._blocks = {row.block: load_block(connection, self._version.run_id, row.block)}
        return _entry_of(self._blocks[row.block], row.slot)


def _entry_of(block: Block, slot: int) -> Entry:
    episode = wire.decode(block.piece(Section.EPISODE, slot), Episode)
    episode = with_arrays(episode, block.piece(Section.ARRAYS, slot))
    return Entry(episode, block.piece(Section.SOURCE, slot))


def _prepared(merged: Entry, item: Prepared) -> tuple[Prepared, Body]:
    result, body = prepare(Entry(merged.episode, merged.source, item.summary.line), ImportOptions())
    result.summary.identity, result.keys = item.summary.identity, item.keys
    result.summary.group_key = item.summary.group_key or result.summary.group_key
    return result, body
