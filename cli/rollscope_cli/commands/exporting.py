"""`export`."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from rollscope.episodes import SearchScope
from rollscope.errors import ConflictError, InvalidRequestError
from rollscope.exports import ExportFormat, ExportQuery, ExportSize
from rollscope.words import counted
from rollscope_cli.commands.browsing import Sort, Where
from rollscope_cli.connecting import RunName, Server, connect
from rollscope_cli.terminal import harmless, say

_SUFFIXES: dict[str, ExportFormat] = {
    ".chat.jsonl": "chat",
    ".pairs.jsonl": "pairs",
    ".jsonl": "jsonl",
    ".zip": "archive",
    ".parquet": "parquet",
    ".csv": "csv",
}


def export(
    run: RunName,
    out: Annotated[Path, typer.Option(metavar="FILE", help=f"{', '.join(_SUFFIXES)}.")],
    kind: Annotated[
        ExportFormat | None, typer.Option("--format", help="The default follows the suffix.")
    ] = None,
    where: Where = None,
    search: Annotated[str, typer.Option(metavar="TEXT", help="Only episodes with this text.")] = "",
    regex: Annotated[bool, typer.Option("--regex", help="The search is an RE2 pattern.")] = False,
    match_case: Annotated[bool, typer.Option("--match-case", help="Mind letter case.")] = False,
    within: Annotated[SearchScope, typer.Option(help="Where to search.")] = "all",
    sort: Sort = None,
    limit: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Only the first N matches.")
    ] = None,
    whole_groups: Annotated[
        bool, typer.Option("--whole-groups", help="Add the rest of each match's group.")
    ] = False,
    group_where: Annotated[
        list[str] | None,
        typer.Option(metavar="CONDITION", help="On groups, such as 'signal=mixed'."),
    ] = None,
    group_sort: Annotated[
        str | None, typer.Option(metavar="FIELD", help="Go group by group, in this order.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace what is there.")] = False,
    server: Server = None,
) -> None:
    """Write a run's episodes to a file."""
    query = ExportQuery(
        format=kind or _format_of(out),
        where=tuple(where or ()),
        search=search,
        regex=regex,
        match_case=match_case,
        within=within,
        sort=sort,
        limit=limit,
        whole_groups=whole_groups,
        group_where=tuple(group_where or ()),
        group_sort=group_sort,
    )
    _check_free(out, overwrite)
    target = out.resolve()
    # On the same file system as the result, so that it arrives whole or not at all.
    nearest = next(folder for folder in target.parents if folder.is_dir())
    with tempfile.TemporaryDirectory(prefix=".rollscope-", dir=nearest) as scratch:
        draft = Path(scratch, "draft")
        with connect(server) as service:
            size = service.export_size(run, query)
            service.export(run, query, draft)
        summary = _summary(query.format, size, draft)
        _check_free(out, overwrite)
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.replace(target)
    say(summary)
    print(harmless(str(out)))


def _format_of(out: Path) -> ExportFormat:
    for suffix, kind in _SUFFIXES.items():
        if out.name.lower().endswith(suffix):
            return kind
    raise InvalidRequestError(
        f"{out}: its suffix names no format. Use {', '.join(_SUFFIXES)}, or give --format."
    )


def _check_free(out: Path, overwrite: bool) -> None:
    if out.exists() and not out.is_file():
        raise ConflictError(f"{out} is a folder, pipe or device. Choose another --out.")
    if out.exists() and not overwrite:
        raise ConflictError(f"{out} already exists. --overwrite replaces it.")


def _summary(kind: ExportFormat, size: ExportSize, file: Path) -> str:
    episodes = counted(size.episodes, "episode")
    if kind not in ("chat", "pairs"):
        return f"Exported {episodes}."
    with file.open("rb") as lines:
        written = sum(1 for _ in lines)
    if kind == "chat":
        why = " The others lack the policy's text." if written < size.episodes else ""
        return f"Exported {counted(written, 'conversation')} from {episodes}.{why}"
    why = "" if size.pairs else " A pair needs two episodes of one group with different rewards."
    if written < size.pairs:
        left_out = counted(size.pairs - written, "group")
        why = f" Left out: {left_out} with different prompts, or equal or missing replies."
    return f"Exported {counted(written, 'pair')} from {episodes}.{why}"
