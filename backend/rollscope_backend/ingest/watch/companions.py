"""Which files must be imported together: a log with its screenshots, a video with its metadata."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath

from rollscope.errors import RollscopeError
from rollscope.reading import ImportOptions, Reader
from rollscope_backend.readers.detect import DetectedFile, FormatDetector
from rollscope_backend.readers.io.archives import is_archive
from rollscope_backend.readers.io.file_tree import Tree, TreeFile
from rollscope_backend.settings import Settings


class _RecordingTree(Tree):
    """Records the files, existing or not, and folders (with a slash) that a reader asks for."""

    def __init__(self, settings: Settings, paths: dict[str, Path]) -> None:
        super().__init__(settings)
        self.paths = paths
        self.asked: set[str] = set()

    def file(self, name: str) -> TreeFile:
        self.asked.add(name)
        return _RecordingFile(self, name)


class _RecordingFile(TreeFile):
    _tree: _RecordingTree

    def sibling(self, path: str) -> TreeFile | None:
        self._tree.asked.add(self._beside(path))
        return super().sibling(path)

    def files_in(self, folder: str) -> list[TreeFile]:
        self._tree.asked.add(f"{self._beside(folder)}/")
        return super().files_in(folder)

    def _beside(self, path: str) -> str:
        folder = posixpath.dirname(self.name)
        return posixpath.normpath(posixpath.join(folder, path.replace("\\", "/")))


class Companions:
    def __init__(self, settings: Settings, options: ImportOptions) -> None:
        self.readable: dict[str, Reader | None] = {}
        """The files that have a reader, and the archives, which have none."""
        self.metric_files: set[str] = set()
        self._settings, self._detector = settings, FormatDetector(options)
        self._needs: dict[str, set[str]] = {}
        self._needed_by: defaultdict[str, set[str]] = defaultdict(set)

    def update(self, changed: set[str], paths: dict[str, Path]) -> set[str]:
        """Look at the changed files, and return them with all that depend on them."""
        tree = _RecordingTree(self._settings, paths)
        folders = {f"{folder}/" for name in changed for folder in PurePosixPath(name).parents}
        affected = changed.union(*map(self.owners, changed | folders))
        affected &= paths.keys()
        for name in affected:
            tree.asked = set()
            self.readable.pop(name, None)
            self.metric_files.discard(name)
            self._detect(tree.file(name))
            for other in self._needs.pop(name, ()):
                self._needed_by[other].discard(name)
            if needs := tree.asked - {name}:
                self._needs[name] = needs
                for other in needs:
                    self._needed_by[other].add(name)
        return affected

    def may_use_tokenizer(self, name: str) -> bool:
        reader = self.readable.get(name)
        return reader.uses_tokenizer if reader else name in self.readable

    def needs(self, name: str) -> set[str]:
        return self._needs.get(name, set())

    def owners(self, name: str) -> set[str]:
        return self._needed_by.get(name, set())

    def whole(self, names: Iterable[str]) -> set[str]:
        """Add the files' companions, and the owners of any that could be read alone."""
        found: set[str] = set()
        pending = list(names)
        while pending:
            if (name := pending.pop()) not in found:
                found.add(name)
                pending += self.needs(name)
                if name in self.readable:
                    pending += self._needed_by.get(name, ())
        return found

    def _detect(self, file: TreeFile) -> None:
        with suppress(RollscopeError, OSError):  # The import reports it.
            if is_archive(file):
                self.readable[file.name] = None
            elif isinstance(found := self._detector.detect(file), DetectedFile):
                self.readable[file.name] = found.reader
            elif found is None and self._detector.detect_metrics(file):
                self.metric_files.add(file.name)
