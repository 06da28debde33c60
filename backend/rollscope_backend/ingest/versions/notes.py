"""What an import's report says about copies, new versions and files of the same name."""

from collections import defaultdict
from collections.abc import Iterator

from rollscope.imports import ImportReport
from rollscope.text import counted
from rollscope_backend.ingest.dedup import file_names, namesakes
from rollscope_backend.ingest.dedup.incoming import Incoming
from rollscope_backend.ingest.versions.new_version import Draft
from rollscope_backend.readers.io.file_tree import Tree
from rollscope_db.version import Version

_NAMES_SHOWN = 6
_SUPERSEDED = (
    "Superseded episodes, which these files have redone: {}. They are kept, but left out of "
    "lists, counts and groups. The filter superseded=true shows them."
)
_COPIES = "Copies, whose episodes count once: {}."
_SAMPLES = "Identical one-episode files, which count as separate samples: {}."
_OLDER = "Older copies, which change nothing unless imported with --replace: {}."
_AMBIGUOUS = (
    "Kept beside an earlier file of the same name, with which they share few or no records: {}. "
    "Their groups stay apart. If they are meant to replace it, choose Replace, or import them "
    "with --replace."
)
_APART = (
    "Kept beside another file of the same name and step: {}. Their groups stay apart, but "
    "curves pool them. To compare them, import each into a run of its own."
)


class VersionNotes:
    """Gathers files by case, so that each case takes one note."""

    def __init__(self) -> None:
        self._files: dict[str, list[str]] = defaultdict(list)
        self.replaceable = 0

    def add(self, file: Incoming, draft: Draft) -> None:
        match = draft.match
        version, head = draft.version, match.candidate and match.candidate.head
        is_repeat = draft.is_stored and match.known is not None
        if version.superseded and not is_repeat:
            by = "in the backup" if file_names.is_backup(file.name) else "by"
            self._files[_SUPERSEDED].append(f"{version.superseded:,} {by} {file.name}")
        elif match.twin and version.size == 1 and not match.candidate:
            self._files[_SAMPLES].append(f"{file.name} (like {match.twin})")
        elif head and version.size and not (version.added or version.revised or is_repeat):
            if head.details.content_key == version.details.content_key:
                if head.name != file.name and not (match.here and match.here.stream == head.stream):
                    self._files[_COPIES].append(f"{file.name} (of {head.name})")
            elif not (
                version.details.damaged or file.fingerprint.is_marked or draft.kind == "replaces"
            ):
                is_older = not version.extends(head)
                self._files[_OLDER] += [file.name] if is_older else []

    def add_namesakes(
        self, file: Incoming, draft: Draft, found: list[Version], tree: Tree, *, replace: bool
    ) -> None:
        version = draft.version
        earlier = namesakes.replaceable(file, version, found, tree)
        # Two known paths that differ are two files.
        unclear = [
            one.stream
            for one in found
            if one.stream in earlier
            and (not file.path or one.details.path in (None, file.path))
            and (one.import_id != version.import_id or one.name == file.name)
        ]
        if unclear and not replace:
            version.details.replaceable = unclear
            self.replaceable += 1
            self._files[_AMBIGUOUS].append(file.name)
        elif draft.stream.is_apart and not (replace and earlier):
            self._files[_APART].append(file.name)

    def __iter__(self) -> Iterator[str]:
        for template, names in self._files.items():
            if names:
                rest = len(names) - _NAMES_SHOWN
                more = f" and {counted(rest, 'more file')}" if rest > 0 else ""
                yield template.format(", ".join(names[:_NAMES_SHOWN]) + more)


def drop_outdated(report: ImportReport) -> None:
    """Drop the notes on what a later Replace or undo has taken back."""
    counts = {_AMBIGUOUS: report.replaceable, _SUPERSEDED: report.superseded}
    outdated = tuple(note.partition("{}")[0] for note, count in counts.items() if not count)
    report.notes = [note for note in report.notes if not note.startswith(outdated)]
