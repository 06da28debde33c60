"""Building an import's tree, with every archive replaced by its members."""

import os
import re
from contextlib import suppress
from pathlib import Path

from rollscope.errors import BadInputError, RollscopeError
from rollscope.listing import Listing, is_clutter
from rollscope.reading import Problem
from rollscope.wire import printable
from rollscope_backend.readers.io.archives import Unpacker, is_archive
from rollscope_backend.readers.io.file_tree import Tree
from rollscope_backend.readers.problems import problem_from
from rollscope_backend.settings import Settings

_MAX_ARCHIVE_DEPTH = 4


def gather(listing: Listing, scratch: Path, settings: Settings, *, is_local: bool = False) -> Tree:
    """Build the tree, with its files in natural order: `2.jsonl` before `10.jsonl`."""
    tree = Tree(settings)
    tree.paths.update(listing.paths)
    tree.paths.update(listing.stand_ins)
    for name, path in listing.paths.items():
        with suppress(OSError):  # Opening the file reports it.
            tree.sizes[name] = listing.sizes.get(name, tree.paths[name].stat().st_size)
        if is_local:
            tree.origins[name] = printable(os.path.realpath(path))
    tree.skipped.update(listing.skipped)
    tree.problems += [Problem(cause, file=name) for name, cause in listing.unreadable.items()]
    unpacker = Unpacker(scratch, settings)
    for name in listing.paths:
        _expand(tree, name, unpacker, depth=0)
    tree.paths = dict(sorted(tree.paths.items(), key=lambda item: _natural(item[0])))
    return tree


def _expand(tree: Tree, name: str, unpacker: Unpacker, depth: int) -> None:
    file = tree.file(name)
    members = []
    try:
        if not is_archive(file):
            return
        if depth == _MAX_ARCHIVE_DEPTH:
            raise BadInputError(f"archives are opened only {depth} deep. Unpack this one first.")
        for member in unpacker.unpack(file):
            if isinstance(member, Problem):
                tree.problems.append(member)
            elif not is_clutter(member[0]):
                members.append(f"{name}/{printable(member[0])}")
                tree.paths[members[-1]] = member[1]
                if name in tree.origins:
                    tree.origins[members[-1]] = tree.origins[name] + members[-1][len(name) :]
    except (RollscopeError, OSError) as error:
        tree.problems.append(problem_from(error, name))
    del tree.paths[name]
    for member_name in dict.fromkeys(members):
        _expand(tree, member_name, unpacker, depth + 1)


def _natural(name: str) -> list[tuple[str, int, str]]:
    pieces = re.findall(r"([^0-9]*)0*([0-9]*)", name)
    return [(text, len(digits), digits) for text, digits in pieces]
