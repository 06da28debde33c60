"""Replies about tokenizers, and about agents that keep a memory."""

from dataclasses import dataclass
from typing import Literal

from msgspec import Struct

Fate = Literal["never_captured", "lost", "kept_wrong", "kept_right", "untraceable"]
"""What became of the accepted answer in an episode's memory."""


class Tokenizer(Struct):
    """The tokenizer that decodes a run's token ids."""

    name: str
    """The file or the hub model that it came from."""
    digest: str
    """The SHA-256 of its `tokenizer.json`."""


@dataclass(frozen=True)
class HubModel:
    """A model whose tokenizer the server should fetch."""

    model: str
    """A name on the Hugging Face hub: `openai-community/gpt2`. Never a path."""


class Decoding(Struct):
    """The result of giving a run a tokenizer."""

    tokenizer: Tokenizer
    checked: bool
    """The tokenizer reproduced the known text of at least one episode."""
    decoded: int
    """How many episodes were decoded."""
    misfits: int
    """How many episodes' known text it did not reproduce. They are left unchanged."""


class FateCount(Struct):
    """How many episodes' memories had one outcome, such as losing the answer."""

    fate: Fate
    episodes: int
    where: list[str]
    """The conditions that select these episodes."""


class RunMemory(Struct):
    """How often a memory agent missed, lost or kept the answer, over a run."""

    episodes: int
    """How many episodes have memory updates."""
    undecoded: int
    """How many of those are still token ids, and need a tokenizer."""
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
    """The first chunk after which the memory holds the answer."""
    lost_at: int | None
    """The chunk that dropped the answer permanently."""
    in_section: list[bool | None]
    """Whether each chunk of the document holds the answer."""
    in_memory: list[bool | None]
    """Whether the memory holds the answer after each chunk. None where that is not known."""
    prediction: str | None


class GroupMemory(Struct):
    """The memories of a group's episodes, chunk by chunk."""

    tracks: list[MemoryTrack]
    """Best first. Empty if no member has memory updates."""
