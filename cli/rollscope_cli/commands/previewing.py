"""`import --map` and `import --dry-run`."""

from collections.abc import Sequence
from pathlib import Path

from rollscope.errors import InvalidRequestError
from rollscope.imports import ImportReport
from rollscope.reading import ImportOptions
from rollscope.service import Service
from rollscope.words import counted
from rollscope_cli.import_reports import findings
from rollscope_cli.tables import print_table
from rollscope_cli.terminal import print_json, progress_bar, say

_HEADER = ("line", "train_step", "split", "group", "reward", "metrics", "prompt", "response")
_CELL = 24


def parsed_map(pairs: Sequence[str] | None) -> dict[str, str] | None:
    found: dict[str, str] = {}
    for pair in pairs or ():
        name, equals, path = pair.partition("=")
        if not equals:
            raise InvalidRequestError(f"--map takes NAME=FIELD, as in reward=pts, not {pair!r}.")
        if found.setdefault(name.strip(), path) != path:
            raise InvalidRequestError(f"--map names {name!r} twice.")
    return found or None


def show_preview(
    service: Service, paths: Sequence[Path], options: ImportOptions, *, as_json: bool
) -> ImportReport:
    with progress_bar() as progress:
        found = service.preview_paths(paths, options, progress)
    if as_json:
        print_json([found])
    else:
        rows = [
            (
                *(one.line, one.train_step, one.split, _cut(one.group), one.reward),
                *(_cut(", ".join(one.metrics)), _cut(one.prompt), one.response),
            )
            for one in found.episodes
        ]
        print_table(_HEADER, rows, prose=True)
    report = found.report
    read = counted(report.episodes, "episode")
    extent = "" if found.complete else " before the time ran out"
    ending = report.error or f"Read {read}{extent}."
    say("\n".join([*findings(report), f"Dry run. {ending} Nothing was stored."]))
    return report


def _cut(text: str | None) -> str | None:
    return f"{text[: _CELL - 1]}…" if text and len(text) > _CELL else text or None
