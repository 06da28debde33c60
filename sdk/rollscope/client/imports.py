"""Calls that start, list and undo imports."""

from collections.abc import Sequence
from pathlib import Path

from rollscope.client.calls import Calls, path_of
from rollscope.imports import Format, Import, ImportFindings, NewImport, Progress, Undone
from rollscope.listing import Listing, list_files
from rollscope.previews import Preview
from rollscope.reading import ImportOptions
from rollscope.runs import Run
from rollscope.uploading import preview, upload

Paths = str | Path | Sequence[str | Path]


class ImportCalls(Calls):
    def formats(self) -> list[Format]:
        """Return the file formats that the server can read, including those of plug-ins."""
        return self._call(list[Format], "GET", "formats")

    def import_paths(
        self,
        paths: Paths | Listing,
        request: NewImport,
        progress: Progress | None = None,
    ) -> Import:
        """Upload files, folders or archives into a run, and wait until they have been read.

        Repeating an import adds only what is new. Bad records and files raise nothing: check the
        result's `status`, `report.error` and `report.problems`. `progress` is called with the
        current stage, the bytes done and the total bytes. Raises NotFoundError if a path does not
        exist, and LimitError if the upload is too large.
        """
        listing = paths if isinstance(paths, Listing) else list_files(as_paths(paths))
        return upload(self._transport, listing, request, progress or (lambda *_: None))

    def preview_paths(
        self, paths: Paths, options: ImportOptions, progress: Progress | None = None
    ) -> Preview:
        """Return the report and the first episodes that an import would give. Nothing is stored.

        The files are uploaded, read for up to a minute and discarded. `progress` is as in
        `import_paths`.
        """
        return preview(
            self._transport, list_files(as_paths(paths)), options, progress or (lambda *_: None)
        )

    def imports(self, run: str | None = None) -> list[Import]:
        """Return the latest 100 imports, of one run or of all runs.

        Each report lists only its first 20 problems and skipped files; `get_import` has the rest.
        """
        run_id = None if run is None else self._call(Run, "GET", self._run_path(run)).id
        return self._call(list[Import], "GET", "imports", run=run_id)

    def get_import(self, import_id: str) -> Import:
        """Return one import with its status and report."""
        return self._call(Import, "GET", path_of("import", import_id))

    def sum_up_import(self, import_id: str, findings: ImportFindings) -> Import:
        """Rebuild the report of an import made in rounds (`NewImport.continues`), to cover all.

        The server recounts the episodes, and takes the problems, skipped files and notes from
        `findings`. Raises ConflictError unless the latest round has finished.
        """
        return self._call(Import, "POST", f"{path_of('import', import_id)}/summary", findings)

    def undo_import(self, import_id: str) -> Undone:
        """Remove the episodes that only this import supplied, and the run if that empties it.

        Raises ConflictError if the import is queued, running or already undone.
        """
        return self._call(Undone, "POST", f"{path_of('import', import_id)}/undo")


def as_paths(paths: Paths) -> list[Path]:
    return list(map(Path, [paths] if isinstance(paths, str | Path) else paths))
