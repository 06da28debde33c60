"""What `import --dry-run` prints."""

from collections.abc import Sequence
from pathlib import Path

import rollscope
from rollscope.imports import ImportReport, NewImport
from rollscope.text import counted
from rollscope_cli.import_report import detail_lines
from rollscope_cli.tables import print_table
from rollscope_cli.terminal import print_json, progress_bar, say

_HEADER = ("line", "train_step", "split", "group", "reward", "metrics", "prompt", "response")
_CELL = 24


def show_preview(
    client: "rollscope.Client", paths: Sequence[Path], request: NewImport, *, as_json: bool
) -> ImportReport:
    with progress_bar() as progress:
        found = client.preview_paths(
            paths,
            request.options,
            progress,
            run=request.run,
            replace=request.replace,
            reset_options=request.reset_options,
        )
    if as_json:
        print_json([found])
    else:
        rows = [
            (
                *(one.line, one.train_step, one.split, _shorten(one.group), one.reward),
                *(_shorten(", ".join(one.metrics)), _shorten(one.prompt), one.response),
            )
            for one in found.episodes
        ]
        print_table(_HEADER, rows, prose=True)
    report = found.report
    read = counted(report.episodes, "episode")
    extent = "" if found.complete else " before the time limit"
    ending = report.error or f"Read {read}{extent}."
    changes = [words] if (words := str(found.forecast or "")) else []
    say("\n".join([*detail_lines(report), *changes, f"Dry run. {ending} Nothing was stored."]))
    return report


def _shorten(text: str | None) -> str | None:
    return f"{text[: _CELL - 1]}…" if text and len(text) > _CELL else text or None
