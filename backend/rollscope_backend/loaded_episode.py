"""A stored episode, with its run and the block that holds its body."""

from dataclasses import dataclass

from rollscope import wire
from rollscope.model import Episode
from rollscope_backend.arrays import with_arrays
from rollscope_db.blocks import Block, Section
from rollscope_db.queries.episodes import EpisodeRow
from rollscope_db.queries.runs import RunRow


@dataclass(frozen=True)
class LoadedEpisode:
    run: RunRow
    row: EpisodeRow
    block: Block

    @property
    def episode(self) -> Episode:
        return wire.decode(self.block.piece(Section.EPISODE, self.row.slot), Episode)

    @property
    def whole_episode(self) -> Episode:
        """With the data of its series and token traces."""
        return with_arrays(self.episode, self.block.piece(Section.ARRAYS, self.row.slot))
