"""What a logger sends: a zip of files as a producer would have written them, and a list of them."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from rollscope.model import Split
from rollscope.reading import Problem

MANIFEST = "batch.json"
JOINED = "joined.txt"
"""Small files, end to end. Each member of a zip costs the training loop the interpreter's lock."""

Key = Annotated[str, Meta(pattern=r"\A[0-9a-z]{16}\Z")]


class Item(Struct, kw_only=True, omit_defaults=True):
    """One call of `Logger.add`. What it sets holds for each of its episodes."""

    kind: Literal["records", "episodes", "arrays"]
    """JSONL for any reader, JSONL of `rollscope.Episode`, or an npz."""
    file: str = ""
    format: str | None = None
    train_step: int | None = None
    split: Split | None = None
    group: str | None = None
    task: str | None = None
    frames: dict[str, str] = {}
    """For each camera, the name of an npy."""
    fps: float | None = None


class Batch(Struct, kw_only=True):
    logger: Key
    """All of one logger's batches are one import, with this id."""
    number: Annotated[int, Meta(ge=0)]
    """With `logger`, it tells a repeated batch from a new one with the same content."""
    run: str
    source: str
    items: list[Item]
    joined: dict[str, int] = {}
    """The name and the size of each file in `JOINED`, in order."""


class Receipt(Struct):
    new: int
    existing: int
    problems: list[Problem]
