"""What a logger sends: a zip of files as a producer would have written them, with a manifest."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from rollscope.model import Split
from rollscope.reading import Problem
from rollscope.trainer_metrics import NotFinite

MANIFEST = "batch.json"
JOINED = "joined.txt"
"""Small files, concatenated. Each zip member makes the training loop wait for the GIL."""

Key = Annotated[str, Meta(pattern=r"\A[0-9a-z]{16}\Z")]


class Item(Struct, kw_only=True, omit_defaults=True):
    """One call of `Logger.add`. Its fields apply to each episode of the call."""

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


class LoggedMetrics(Struct):
    """One call of `Logger.log_metrics`."""

    train_step: int
    time: float
    values: dict[str, float | NotFinite]


class Batch(Struct, kw_only=True):
    """The manifest of one zip."""

    logger: Key
    """All of one logger's batches are one import, with this id."""
    number: Annotated[int, Meta(ge=0)]
    """With `logger`, it distinguishes a resent batch from a new one with the same content."""
    run: str
    source: str
    items: list[Item]
    joined: dict[str, int] = {}
    """The name and the size of each file in `JOINED`, in order."""
    metrics: list[LoggedMetrics] = []


class Receipt(Struct):
    """The server's reply to a batch: how many episodes were new or already stored."""

    new: int
    existing: int
    problems: list[Problem]
