"""Calls that start, list and undo imports."""

from collections.abc import Callable, Sequence
from pathlib import Path

from rollscope.client.calls import Calls, path_of
from rollscope.imports import (
    Forecast,
    Format,
    Import,
    ImportFindings,
    NewImport,
    Progress,
    Round,
    Undone,
)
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
        *,
        announce: Callable[[Forecast], None] | None = None,
    ) -> Import:
        """Upload files, folders or archives into a run, and wait until they have been read.

        Repeating an import adds only what is new. Bad records and files raise nothing: check the
        result's `status`, `report.error` and `report.problems`. `progress` is called with the
        current stage, the bytes done and the total bytes. Raises NotFoundError if a path does not
        exist, and LimitError if the upload is too large.

        `announce` is called before anything is stored, with what the import will change among the
        run's episodes. Raise from it to cancel the import.
        """
        listing = paths if isinstance(paths, Listing) else list_files(as_paths(paths))
        return upload(self._transport, listing, request, progress or (lambda *_: None), announce)

    def preview_paths(
        self,
        paths: Paths,
        options: ImportOptions,
        progress: Progress | None = None,
        *,
        run: str = "",
        replace: bool = False,
        reset_options: bool = False,
    ) -> Preview:
        """Return the report and the first episodes that an import would give. Nothing is stored.

        The files are uploaded, read for up to a minute and discarded. `progress` is as in
        `import_paths`. With `run`, the preview uses that run's remembered options, and forecasts
        what would change there. `replace` and `reset_options` are as in `NewImport`.
        """
        request = NewImport(run, options=options, replace=replace, reset_options=reset_options)
        return preview(
            self._transport, list_files(as_paths(paths)), request, progress or (lambda *_: None)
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

    def rounds(self, import_id: str) -> list[Round]:
        """Return the rounds of a followed path that can be undone, newest first."""
        return self._call(list[Round], "GET", f"{path_of('import', import_id)}/rounds")

    def replace_earlier(self, import_id: str) -> Import:
        """Supersede the files that this import's were kept beside (`report.replaceable`)."""
        return self._call(Import, "POST", f"{path_of('import', import_id)}/replace")

    def undo_import(
        self, import_id: str, *, round_number: int | None = None, dry_run: bool = False
    ) -> Undone:
        """Restore the run to what it would be without this import, or without one round of it.

        Episodes that only it supplied are deleted with their notes, and so is a run that it leaves
        empty. `dry_run` only counts. Raises ConflictError if the import is running or undone.
        """
        path = f"{path_of('import', import_id)}/undo"
        return self._call(Undone, "POST", path, round=round_number, dry_run=dry_run or None)


def as_paths(paths: Paths) -> list[Path]:
    return list(map(Path, [paths] if isinstance(paths, str | Path) else paths))
