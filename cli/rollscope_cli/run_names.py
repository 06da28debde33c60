"""A name for a run whose import gives none."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from rollscope.wire import printable

# Names that trainers give to every run's files. What tells runs apart lies further up the path.
_GENERIC = re.compile(
    r"((train|val|validation|eval|rollouts?|results?|episodes|frames|samples|completions|inputs?"
    r"|outputs?|logs?|dumps?|data|benchmark|inference|global|step|rank|[0-9])[_.-]?)+",
    re.IGNORECASE,
)


def name_for(paths: Sequence[Path]) -> str:
    shared = Path(os.path.commonpath([os.path.abspath(path) for path in paths]))  # noqa: PTH100
    names = [part for part in reversed(shared.parts) if part != shared.anchor]
    if shared.is_file():
        names[0] = re.sub(r"(?<=.)(\.tar|\.jsonl?)?\.[A-Za-z]\w*$", "", names[0])
    telling = (name for name in names if not _GENERIC.fullmatch(name))
    return printable(next(telling, "rollouts"))
