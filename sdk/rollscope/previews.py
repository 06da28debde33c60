"""What an import would store."""

from msgspec import Struct

from rollscope.imports import Forecast, ImportReport
from rollscope.model import Split
from rollscope.wire import printable

_CHARS_SHOWN = 160


class PreviewedEpisode(Struct, kw_only=True):
    """One episode of a preview, with its text shortened."""

    file: str
    line: int | None
    train_step: int | None
    split: Split
    group: str | None
    reward: float | None
    metrics: dict[str, float]
    prompt: str | None
    response: str


class SourceFields(Struct, kw_only=True):
    """The fields of one custom file, from which a user chooses an `ImportOptions.map`."""

    file: str
    records: list[dict[str, str]]
    """Its first records, as shortened text by dotted path."""
    paths: list[str]
    """The dotted paths of its fields."""
    assumed: dict[str, str | None]
    """For each name that a map takes, the path that is used unless the map gives another."""


class Preview(Struct, kw_only=True):
    """What an import would store: its report and its first episodes."""

    report: ImportReport
    """Every episode counts as new. `forecast` says how they relate to the run's."""
    episodes: list[PreviewedEpisode] = []
    """The first few."""
    complete: bool = True
    """False if reading stopped early, so that the counts cover only the start."""
    unclear: bool = False
    """Fields were guessed from their names, or could not be found."""
    source: SourceFields | None = None
    forecast: Forecast | None = None
    """What it would change, if a run was named."""


def shortened(text: str) -> str:
    return printable(text if len(text) <= _CHARS_SHOWN else f"{text[:_CHARS_SHOWN]}…")
