"""Calls that import files, and undo it."""

from collections.abc import Sequence
from pathlib import Path

from rollscope.client.calls import path_of
from rollscope.client.runs import RunCalls
from rollscope.imports import Format, Import, ImportFindings, NewImport, Progress, Undone
from rollscope.listing import Listing, list_files
from rollscope.previews import Preview
from rollscope.reading import ImportOptions
from rollscope.uploading import preview, upload

Paths = str | Path | Sequence[str | Path]


class ImportCalls(RunCalls):
    def formats(self) -> list[Format]:
        return self._call(list[Format], "GET", "formats")

    def import_paths(
        self,
        paths: Paths | Listing,
        request: NewImport,
        progress: Progress | None = None,
    ) -> Import:
        """Upload files, folders or archives, and wait until they have been read."""
        listing = paths if isinstance(paths, Listing) else list_files(as_paths(paths))
        return upload(self._transport, listing, request, progress or (lambda *_: None))

    def preview_paths(
        self, paths: Paths, options: ImportOptions, progress: Progress | None = None
    ) -> Preview:
        """What an import would store. The server reads for up to a minute, and keeps nothing."""
        return preview(
            self._transport, list_files(as_paths(paths)), options, progress or (lambda *_: None)
        )

    def imports(self, run: str | None = None) -> list[Import]:
        run_id = None if run is None else self.run(run).id
        return self._call(list[Import], "GET", "imports", run=run_id)

    def get_import(self, import_id: str) -> Import:
        return self._call(Import, "GET", path_of("import", import_id))

    def sum_up_import(self, import_id: str, findings: ImportFindings) -> Import:
        """Make the report of a continued import cover all its rounds."""
        return self._call(Import, "POST", f"{path_of('import', import_id)}/summary", findings)

    def undo_import(self, import_id: str) -> Undone:
        return self._call(Undone, "POST", f"{path_of('import', import_id)}/undo")


def as_paths(paths: Paths) -> list[Path]:
    return list(map(Path, [paths] if isinstance(paths, str | Path) else paths))
