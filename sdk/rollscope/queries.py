"""What a caller can ask of a run."""

from dataclasses import dataclass, field
from typing import Literal

from rollscope.model import Estimator
from rollscope.reading import ImportOptions

SearchScope = Literal["all", "policy", "prompts", "tools"]
RenderFormat = Literal["mp4", "gif", "frames", "npz", "jsonl", "ipynb"]
CameraLayout = Literal["single", "grid", "horizontal", "vertical", "separate"]

MAX_PAGE = 5000
MAX_RENDERED = 64


@dataclass(frozen=True)
class EpisodeQuery:
    where: tuple[str, ...] = ()
    """Conditions that must all hold: `reward<0.5`, `outcome=truncated`, `metrics.acc=null`."""
    search: str = ""
    regex: bool = False
    """Read `search` as an RE2 pattern, in which `^` and `$` match at every line."""
    match_case: bool = False
    within: SearchScope = "all"
    sort: str | None = None
    """A field or metric; `-reward` puts the highest first. Missing values come last either way."""
    offset: int = 0
    limit: int = 50
    seconds: float | None = None
    """Stop searching after about so long, with the hits so far. The same query then carries on."""


@dataclass(frozen=True)
class GroupQuery:
    where: tuple[str, ...] = ()
    """Conditions that must all hold: `signal=all_wrong`, `uneven=true`, `train_step>=10`."""
    sort: str | None = None
    offset: int = 0
    limit: int = 50


@dataclass(frozen=True)
class RenderQuery:
    ids: tuple[str, ...]
    format: RenderFormat = "mp4"
    fps: float | None = None
    """None: the rate of the first camera."""
    cameras: tuple[str, ...] = ()
    """Empty: all of them."""
    camera_layout: CameraLayout = "single"
    """As in rlrender, `single` and `grid` both make one mosaic."""


@dataclass(frozen=True)
class NoteQuery:
    tag: str | None = None
    author: str | None = None
    search: str = ""
    offset: int = 0
    limit: int = 50


@dataclass(frozen=True)
class RunChange:
    """Fields left out stay as they are."""

    name: str | None = None
    description: str | None = None
    estimator: Estimator | Literal["producer"] | None = None
    """`producer` goes back to the formula of the trainer that wrote the files."""


@dataclass(frozen=True)
class NewImport:
    run: str
    """The run's name. It is made if there is none yet."""
    source: str = ""
    """What is being imported, in words, for the history."""
    options: ImportOptions = field(default_factory=ImportOptions)
    continues: str | None = None
    """The id of an import to add these files to, in its own run, in place of a new one."""


@dataclass(frozen=True)
class Findings:
    """What stands in the report of an import that has been continued."""

    problems: list[tuple[str | None, int | None, str]] = field(default_factory=list)
    """File, line and cause."""
    problem_count: int = 0
    skipped: list[tuple[str, str]] = field(default_factory=list)
    """File and reason."""
    skipped_count: int = 0
    notes: list[str] = field(default_factory=list)
