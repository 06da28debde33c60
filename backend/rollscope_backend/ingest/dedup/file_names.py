"""What a file's name says about its relation to other files."""

import posixpath
import re

from rollscope_backend.readers.toolkit import paths

_TEMPORARY = re.compile(
    r"^\.|^te?mp|~$|[._-](te?mp\w*|part|partial|new|incomplete|inprogress|crdownload|swp)(\.\w+)?$",
    re.IGNORECASE,
)
_SHARD = re.compile(
    r"[._-]?(?<![a-z])(?<!lora[_-])(?:rank|worker|shard|part|chunk|gpu|node|proc|dp)[_-]?[0-9]+",
    re.IGNORECASE,
)
_COMPRESSION = re.compile(r"\.(gz|zst|bz2|xz)$")


def is_temporary(name: str) -> bool:
    """Tell whether it looks like a name that a writer uses until the file is complete."""
    return bool(_TEMPORARY.search(posixpath.basename(name)))


def is_tail_of(name: str, other: str) -> bool:
    """Tell whether it is the other path without its first folders."""
    return other.endswith(f"/{name}")


def says_less(name: str, other: str) -> bool:
    """Tell whether it lacks the step or the split that another name of the same file gives."""
    facts = [(paths.step_of(one), paths.split_of(one)) for one in (name, other)]
    return facts[0] != facts[1] and (is_tail_of(name, other) or is_temporary(name))


def shard_of(name: str) -> list[str]:
    return [found.lstrip("._-") for found in _SHARD.findall(name.lower())]


def family_of(name: str) -> str:
    """Return what the shards and the rotations of one file have in common."""
    return _SHARD.sub("", posixpath.basename(name)).lstrip(".").partition(".")[0]


def folder_of(name: str) -> str:
    return posixpath.normpath(_SHARD.sub("", posixpath.dirname(name)))


def uncompressed(name: str) -> str:
    return _COMPRESSION.sub("", name)
