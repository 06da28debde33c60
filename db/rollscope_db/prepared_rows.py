"""Episodes on their way into the store. Loads no SQL, so that reading processes start quickly."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from rollscope.columns import RestoredValue
from rollscope.model import Outcome, Split
from rollscope.notes import Note
from rollscope_db.blocks import TARGET_BYTES, Block, Body, pack


class Summary(Struct, gc=False, array_like=True):
    """The columns of `episodes` that come from the episode itself, in the table's order."""

    identity: int
    """Which episode of its stream this is."""
    digest: int
    """Changes with its content."""
    line: int | None
    train_step: int | None
    split: Split
    task_key: int | None
    group_key: int | None
    reward: float | None
    invalid_reward: str | None
    logged_advantage: float | None
    turns: int
    frames: int
    chars: int | None
    outcome: Outcome
    stop_reason: str | None
    success: bool | None
    partial: bool
    metrics: str
    """A JSON object."""
    ending: str
    output_key: int | None
    """A hash of all that the policy wrote."""
    context_key: int
    """A hash of the prompts, tool results and images."""


class Task(Struct, frozen=True, gc=False, array_like=True):
    name: str
    text: str | None


class Prepared(Struct, gc=False, array_like=True):
    """All that the store needs of an episode, apart from its body."""

    summary: Summary
    task: Task | None
    components: list[str]
    blobs: tuple[str, ...]
    local_group: bytes | None = None
    """A label that means something only within its file, and so is no `group_key` yet."""
    notes: tuple[Note, ...] = ()
    may_revise: bool = True
    group_label: Literal["given", "inferred", "unique"] = "given"
    """A unique label, such as a UUID, means the same group in whatever file it occurs."""
    is_one_record: bool = True
    """Its identity is the hash of all its source, so an equal identity means an equal record."""
    keys: tuple[int, ...] = ()
    """Hashes by which it is recognised in other files."""
    exported_as: str = ""
    """The id that it had in the run that was exported."""
    seeks: tuple[int, ...] | None = None
    """The keys to look for in other files, if these are not its own."""
    is_merged: bool = False
    """It was made of two files' episodes, and the merge chose its group."""
    is_supplied: bool = True
    """False for a stored episode that the file changes, but does not hold."""
    columns: tuple[RestoredValue, ...] = ()


class Packed(Struct, gc=False, array_like=True):
    """Episodes, and the block that holds their bodies."""

    items: list[Prepared]
    data: bytes

    def only(self, slots: list[int]) -> "Packed":
        if len(slots) == len(self.items):
            return self
        block = Block(self.data)
        return Packed([self.items[slot] for slot in slots], pack(list(map(block.body, slots))))


class Packer:
    """Compresses each block as it fills, while its text is still in the processor's cache."""

    def __init__(self) -> None:
        self._packed: list[Packed] = []
        self._items: list[Prepared] = []
        self._bodies: list[Body] = []
        self._size = 0

    def add(self, item: Prepared, body: Body) -> int:
        """Returns its size. A large episode gets a block of its own, so as to slow no other."""
        size = sum(map(len, body))
        if self._size + size > TARGET_BYTES:
            self._close_block()
        self._items.append(item)
        self._bodies.append(body)
        self._size += size
        return size

    def take(self) -> list[Packed]:
        self._close_block()
        packed, self._packed = self._packed, []
        return packed

    def _close_block(self) -> None:
        if self._items:
            self._packed.append(Packed(self._items, pack(self._bodies)))
            self._items, self._bodies, self._size = [], [], 0


def pack_all(episodes: Iterable[tuple[Prepared, Body]]) -> list[Packed]:
    packer = Packer()
    for item, body in episodes:
        packer.add(item, body)
    return packer.take()


def items_in(blocks: Iterable[Packed]) -> list[Prepared]:
    return [item for block in blocks for item in block.items]
