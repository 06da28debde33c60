"""What the API says of tokenizers, and of agents that keep a memory."""

from dataclasses import dataclass
from typing import Literal

from msgspec import Struct

Fate = Literal["never_captured", "lost", "kept_wrong", "kept_right", "untraceable"]
"""What became of the accepted answer in an episode's memory."""


class Tokenizer(Struct):
    name: str
    """The file or the hub model that it came from."""
    digest: str
    """The SHA-256 of its `tokenizer.json`."""


@dataclass(frozen=True)
class HubModel:
    model: str
    """A name on the Hugging Face hub: `openai-community/gpt2`. Never a path."""


class Decoding(Struct):
    """What giving a run a tokenizer did."""

    tokenizer: Tokenizer
    checked: bool
    """It gave back the text of some episode whose text is known."""
    decoded: int
    """Episodes whose memories it decodes."""
    misfits: int
    """Episodes whose known text it does not give back. They stay as they were."""


class FateCount(Struct):
    fate: Fate
    episodes: int
    where: list[str]
    """The conditions that list them."""


class RunMemory(Struct):
    episodes: int
    """Those that have memory updates."""
    undecoded: int
    fates: list[FateCount]
    """Empty if there are no such episodes."""


class MemoryTrack(Struct, kw_only=True):
    """One episode's memory. Chunks count from 1, and item 0 of a list is chunk 1."""

    id: str
    reward: float | None
    advantage_per_turn: float | None
    outcome: str
    fate: Fate | None
    captured_at: int | None
    lost_at: int | None
    in_section: list[bool | None]
    in_memory: list[bool | None]
    """After each chunk. None where it is not known."""
    prediction: str | None


class GroupMemory(Struct):
    tracks: list[MemoryTrack]
    """Best first. Empty if no member has memory updates."""
