"""Which files must be imported together: a log with its screenshots, a video with its metadata."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from rollscope.errors import RollscopeError
from rollscope.reading import ImportOptions
from rollscope_backend.files.archives import is_archive
from rollscope_backend.files.tree import Tree
from rollscope_backend.readers.registry import reader_named, readers
from rollscope_backend.settings import Settings


class _Noting(dict[str, Path]):
    """Notes each name that a reader looks for. One that is missing may yet be written."""

    asked: set[str]

    def __contains__(self, name: object) -> bool:
        self.asked.add(str(name))
        return super().__contains__(name)


class Belonging:
    def __init__(self, settings: Settings, options: ImportOptions) -> None:
        self.formats: dict[str, str] = {}
        """The files that a reader knows, with its name. An archive counts as one."""
        self._settings = settings
        self._readers = [reader_named(options.format)] if options.format else readers().values()
        self._needs: dict[str, set[str]] = {}
        self._needed_by: defaultdict[str, set[str]] = defaultdict(set)

    def update(self, changed: set[str], paths: dict[str, Path]) -> set[str]:
        """Look at the changed files, and return them with all that depend on them."""
        tree, noting = Tree(self._settings), _Noting(paths)
        tree.paths = noting
        affected = changed.union(*(self._needed_by.get(name, ()) for name in changed))
        affected &= paths.keys()
        for name in affected:
            noting.asked = set()
            self.formats.pop(name, None)
            if found := self._format_of(tree, name):
                self.formats[name] = found
            for other in self._needs.pop(name, ()):
                self._needed_by[other].discard(name)
            if needs := noting.asked - {name}:
                self._needs[name] = needs
                for other in needs:
                    self._needed_by[other].add(name)
        return affected

    def needs(self, name: str) -> set[str]:
        return self._needs.get(name, set())

    def owners(self, name: str) -> set[str]:
        return self._needed_by.get(name, set())

    def whole(self, names: Iterable[str]) -> set[str]:
        """With what they need. A part that could be read alone also brings its owners."""
        found: set[str] = set()
        pending = list(names)
        while pending:
            if (name := pending.pop()) not in found:
                found.add(name)
                pending += self.needs(name)
                if name in self.formats:
                    pending += self._needed_by.get(name, ())
        return found

    def _format_of(self, tree: Tree, name: str) -> str | None:
        file = tree.file(name)
        with suppress(RollscopeError, OSError):
            if is_archive(file):
                return "archive"
        with suppress(Exception):  # The import meets the same fault, and reports it.
            for reader in self._readers:
                if reader.recognises(file):
                    for _ in reader.companions(file):
                        pass
                    return reader.name
        return None
