"""Default run names, derived from the imported paths."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from rollscope.wire import printable

# Names that trainers give to every run's files. The run's own name is further up the path.
_GENERIC = re.compile(
    r"((train|val|validation|eval|rollouts?|results?|episodes|frames|samples|completions|inputs?"
    r"|outputs?|logs?|dumps?|data|benchmark|inference|global|step|rank|[0-9])[_.-]?)+",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"[0-9][0-9_.-]*")
_EXTENSION = re.compile(r"(?<=.)(\.tar|\.jsonl?)?\.[A-Za-z]\w*$")
_LONGEST = 200


def name_for(paths: Sequence[Path]) -> str:
    """Name one run that is made of all the paths."""
    return _name(_naming_parts(paths), 1)


def names_for(paths: Sequence[Path]) -> list[str]:
    """Name one run per path. `a/exp` and `b/exp` differ; `exp/1.jsonl` and `exp/2.jsonl` do not."""
    places = [_naming_parts([path]) for path in paths]
    names = []
    for place in places:
        others = [other for other in places if other != place]
        depths = range(1, len(place) + 1)
        apart = (n for n in depths if all(_name(o, n) != _name(place, n) for o in others))
        names.append(_name(place, next(apart, len(place))))
    return names


def _naming_parts(paths: Sequence[Path]) -> list[str]:
    """Return the common path, up to its last component that is not a generic name."""
    shared = Path(os.path.commonpath([os.path.abspath(path) for path in paths]))  # noqa: PTH100
    parts = list(shared.parts[1:])
    if shared.is_file():
        parts[-1] = _EXTENSION.sub("", parts[-1])
        if _NUMBER.fullmatch(parts[-1]):  # A numbered file is a step; a numbered folder is a run.
            parts.pop()
    while parts and _GENERIC.fullmatch(parts[-1]) and not _NUMBER.fullmatch(parts[-1]):
        parts.pop()
    return parts


def _name(parts: list[str], depth: int) -> str:
    while depth < len(parts) and _NUMBER.fullmatch(parts[-depth]):
        depth += 1
    name = re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", printable("/".join(parts[-depth:])))
    return name[-_LONGEST:].strip() or "rollouts"
