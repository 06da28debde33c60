"""The options that a run remembers, so that a later import reads its files in the same way."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from typing import Any

from rollscope.imports import SkippedFile
from rollscope.reader_kinds import FieldMapReader
from rollscope.reading import ImportOptions, Problem
from rollscope_backend.readers.detect import DetectedFile, Detection, FormatDetector, MetricFile
from rollscope_backend.readers.io.file_tree import Tree, TreeFile
from rollscope_backend.readers.registry import readers
from rollscope_db.queries import versions
from rollscope_db.store import Store
from rollscope_db.version import Version

# A file that the run has not seen gets the other options from the latest file of its format.
_OF_ONE_FILE = ("split", "write_position", "format")


class RememberedOptions:
    """They are those of the run's standing versions, so an undo restores them too."""

    def __init__(self, store: Store, run_id: int | None, given: ImportOptions) -> None:
        self.used: dict[str, Any] = {}
        self._given = given
        self._by_file: dict[str, Version] = {}
        self._by_format: dict[str, Version] = {}
        self._latest_map: dict[str, Any] = {}
        with store.reading() as connection:
            if run_id is None or not versions.has_versions(connection, run_id, with_options=True):
                return
            for version in versions.latest_of_each_file(connection, run_id).values():
                if version.size:
                    self._by_file[version.details.path or version.name] = version
                    self._by_file[version.name] = version
                    self._by_format[version.details.known_as] = version
                    if version.options and version.options.get("map"):
                        self._latest_map = version.options

    def apply(
        self, tree: Tree, detections: Iterable[Detection]
    ) -> Iterator[tuple[Detection, ImportOptions]]:
        """Give each file its options, and a reader if only a remembered map makes it readable."""
        for found in detections:
            name = found.name if isinstance(found, DetectedFile) else getattr(found, "file", None)
            options = self._given
            if self._by_file and name in tree.paths:
                options = self._for_file(tree, name, found)
            if name and (options.map, options.format) != (self._given.map, self._given.format):
                found, options = self._detect_again(tree.file(name), found, options)
            if isinstance(found, DetectedFile):
                given = asdict(self._given)
                self.used |= {k: v for k, v in asdict(options).items() if v != given[k]}
            yield found, options

    def _detect_again(
        self, file: TreeFile, found: Detection, options: ImportOptions
    ) -> tuple[Detection, ImportOptions]:
        """Use the remembered map and format, if they still fit the file."""
        if options.format in (None, *readers()):
            again = FormatDetector(options).detect(file)
            if isinstance(again, DetectedFile) and (again.is_mapped or not options.map):
                return again, options
            if options.format and not options.map and not isinstance(found, DetectedFile):
                return DetectedFile(file.name, readers()[options.format]), options
        return found, replace(options, map=self._given.map, format=self._given.format)

    def _for_file(self, tree: Tree, name: str, found: Detection) -> ImportOptions:
        usual = found.usual_reader or found.reader if isinstance(found, DetectedFile) else None
        own = self._by_file.get(tree.origins.get(name, name)) or self._by_file.get(name)
        # Release 0.1.0 recorded only the reader that a map chose, not the one that it displaced.
        is_mapped = bool(own and own.kind == "adds" and (own.options or {}).get("map"))
        is_alike = usual is None or (own is not None and usual.title == own.details.known_as)
        if own and (is_alike or is_mapped or own.details.path):
            remembered = own.options or {}
        else:
            latest = self._by_format.get(usual.title) if usual else None
            is_unread = isinstance(found, SkippedFile | Problem | MetricFile)
            general = self._latest_map if is_unread else (latest and latest.options) or {}
            remembered = {key: value for key, value in general.items() if key not in _OF_ONE_FILE}
        missing = {
            key: value
            for key, value in remembered.items()
            if key != "tokenizer" and getattr(self._given, key, "") is None
        }
        # A map and a format each choose the reader, so giving one sets the other aside.
        # A file that looks like metrics without its map keeps the map, as it may hold episodes.
        reader = readers().get(self._given.format or "") if isinstance(found, MetricFile) else usual
        if self._given.format and not isinstance(reader, FieldMapReader):
            missing.pop("map", None)
        if self._given.map:
            missing.pop("format", None)
        return replace(self._given, **missing)


def as_flags(options: dict[str, Any]) -> str:
    words = []
    for name, value in options.items():
        values = [f"{k}={v}" for k, v in value.items()] if isinstance(value, dict) else [value]
        words += [f"--{name.replace('_', '-')} {one}" for one in values]
    return " ".join(words)
