"""Rollscope's episode model, reader protocol and client."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rollscope.behaviours import NewTracker, TrackQuery
from rollscope.episodes import EpisodeQuery
from rollscope.errors import BadInputError, RollscopeError
from rollscope.groups import GroupQuery
from rollscope.imports import NewImport
from rollscope.model import (
    Action,
    Episode,
    Estimator,
    FrameStream,
    Image,
    Json,
    Message,
    Reasoning,
    Text,
    ToolCall,
    ToolResult,
)
from rollscope.notes import NewNote, NoteQuery
from rollscope.reading import Entry, File, ImportOptions, Problem, Reader, Record, convert_each
from rollscope.renders import RenderQuery
from rollscope.runs import RunChange
from rollscope.team import NewShare, NewToken

if TYPE_CHECKING:
    from rollscope.client import Client
    from rollscope.logging.logger import Logger
    from rollscope.recording.recorder import Recorder

__version__ = "0.1.0"

__all__ = [
    "Action",
    "BadInputError",
    "Client",
    "Entry",
    "Episode",
    "EpisodeQuery",
    "Estimator",
    "File",
    "FrameStream",
    "GroupQuery",
    "Image",
    "ImportOptions",
    "Json",
    "Logger",
    "Message",
    "NewImport",
    "NewNote",
    "NewShare",
    "NewToken",
    "NewTracker",
    "NoteQuery",
    "Problem",
    "Reader",
    "Reasoning",
    "Record",
    "Recorder",
    "RenderQuery",
    "RollscopeError",
    "RunChange",
    "Text",
    "ToolCall",
    "ToolResult",
    "TrackQuery",
    "convert_each",
]


_LAZY = {
    "Client": "rollscope.client",
    "Logger": "rollscope.logging.logger",
    "Recorder": "rollscope.recording.recorder",
}


def __getattr__(name: str) -> Any:
    if name in _LAZY:  # On first use, so that a local command need not load httpx.
        return getattr(import_module(_LAZY[name]), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
