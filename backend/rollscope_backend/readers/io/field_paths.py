"""The fields of a JSON record, by their dotted paths."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

ABSENT: Any = object()

_DEEPEST = 3
_INDEX = re.compile(r"\[(-?[0-9]+)\]")


def flattened(
    row: Mapping[str, Any], prefix: str = "", depth: int = 1
) -> Iterator[tuple[str, Any]]:
    """Every field by its dotted path, objects as well as what they hold."""
    for name, value in row.items():
        yield f"{prefix}{name}", value
        if isinstance(value, dict) and depth < _DEEPEST:
            yield from flattened(value, f"{prefix}{name}.", depth + 1)


def look_up(holder: Any, path: str) -> Any:
    """`info.score` or `choices.0.text`, in any letter case. A name may itself hold dots."""
    if isinstance(holder, list):
        index, _, rest = path.partition(".")
        if not re.fullmatch(r"-?[0-9]{1,9}", index) or not -len(holder) <= int(index) < len(holder):
            return ABSENT
        return look_up(holder[int(index)], rest) if rest else holder[int(index)]
    if not isinstance(holder, dict):
        return ABSENT
    if path in holder:
        return holder[path]
    wanted = path.lower()
    for key, value in holder.items():
        name = str(key).lower()
        if name == wanted:
            return value
        if wanted.startswith(f"{name}."):
            found = look_up(value, path[len(name) + 1 :])
            if found is not ABSENT:
                return found
    return ABSENT


def plain_path(path: str) -> str:
    """`calls[0].name` is `calls.0.name`."""
    return _INDEX.sub(r".\1", path.strip()).lstrip(".")
