"""`import`, `imports` and `undo`."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from rollscope.errors import NotFoundError
from rollscope.imports import Import, NewImport
from rollscope.model import Split
from rollscope.reading import ImportOptions, Layout
from rollscope.runs import Run
from rollscope.service import Service
from rollscope.words import counted
from rollscope_cli.commands.previewing import parsed_map, show_preview
from rollscope_cli.commands.tokenizer import with_tokenizer
from rollscope_cli.connecting import AsJson, Server, connect
from rollscope_cli.import_reports import exit_status, findings
from rollscope_cli.run_names import name_for
from rollscope_cli.tables import print_table
from rollscope_cli.terminal import print_json, progress_bar, say

_QDAX = "QDax shapes, inferred unless given"


def _qdax_option(meaning: str, least: int = 1) -> Any:
    return typer.Option(min=least, metavar="N", help=meaning, rich_help_panel=_QDAX)


def import_paths(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Files, folders or archives.")
    ],
    run: Annotated[
        str | None, typer.Option(metavar="NAME", help="The run to add to. Default: from the path.")
    ] = None,
    format_name: Annotated[
        str | None, typer.Option("--format", metavar="NAME", help="Use this reader only.")
    ] = None,
    group_size: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Rollouts per group, where only position tells."),
    ] = None,
    split: Annotated[
        Split | None, typer.Option(help="Override the split that the files state.")
    ] = None,
    reward_key: Annotated[
        str | None, typer.Option(metavar="KEY", help="Which entry counts, if rewards are dicts.")
    ] = None,
    field_map: Annotated[
        list[str] | None,
        typer.Option("--map", metavar="NAME=FIELD", help="Where a home-made file keeps a field."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would be stored, and store nothing.")
    ] = False,
    tokenizer: Annotated[
        str | None,
        typer.Option(metavar="PATH|MODEL", help="A tokenizer.json, its folder, or a hub model."),
    ] = None,
    obs_size: Annotated[int | None, _qdax_option("Columns of an observation.")] = None,
    action_size: Annotated[int | None, _qdax_option("Columns of an action.")] = None,
    descriptor_size: Annotated[
        int | None, _qdax_option("Columns of a descriptor.", least=0)
    ] = None,
    envs: Annotated[int | None, _qdax_option("Envs whose steps are interleaved.")] = None,
    write_position: Annotated[
        int | None, _qdax_option("The oldest row of a full buffer.", least=0)
    ] = None,
    episode_length: Annotated[int | None, _qdax_option("Rows in each policy's block.")] = None,
    layout: Annotated[
        Layout | None, typer.Option(help="The axes of a batch.", rich_help_panel=_QDAX)
    ] = None,
    watch: Annotated[
        bool, typer.Option("--watch", help="Keep importing new and growing files, until Ctrl-C.")
    ] = False,
    as_json: AsJson = False,
    server: Server = None,
) -> None:
    """Import rollouts into one run.

    Safe to repeat, and to run again after it was cut short. Exits with 0 if all were read, 1 if
    some records or files were bad, 2 if none could be read.
    """
    named = partial(name_for, paths) if run is None else run
    run = name_for(paths) if run is None else run
    if tokenizer:
        paths, tokenizer = with_tokenizer(paths, tokenizer)
    options = ImportOptions(
        format=format_name,
        group_size=group_size,
        split=split,
        reward_key=reward_key,
        obs_size=obs_size,
        action_size=action_size,
        descriptor_size=descriptor_size,
        envs=envs,
        write_position=write_position,
        episode_length=episode_length,
        layout=layout,
        tokenizer=tokenizer,
        map=parsed_map(field_map),
    )
    if dry_run and watch:
        raise typer.BadParameter("--dry-run does not go with --watch.")
    if dry_run:
        with connect(server) as service:
            raise typer.Exit(exit_status(show_preview(service, paths, options, as_json=as_json)))
    if watch:
        from rollscope_cli.following.watch_command import watch_paths

        raise typer.Exit(watch_paths(server, paths, named, options, as_json=as_json))
    with connect(server) as service:
        done = import_with_report(service, paths, run, options)
    if as_json:
        print_json([done])
    raise typer.Exit(exit_status(done.report))


def imports(
    run: Annotated[str | None, typer.Option(metavar="NAME", help="Only this run's.")] = None,
    as_json: AsJson = False,
    server: Server = None,
) -> None:
    """List the latest imports."""
    with connect(server) as service:
        found = service.imports(run)
    if as_json:
        print_json(found)
        return
    if not found:
        say("There are no imports yet. Start one with `rollscope import PATH`.")
    rows = [
        (
            one.id,
            f"{one.created_at.astimezone():%Y-%m-%d %H:%M}",
            one.run,
            one.status,
            one.report.new,
            one.report.problem_count,
            one.source,
        )
        for one in found
    ]
    print_table(("id", "when", "run", "status", "new", "problems", "source"), rows, prose=True)


def undo(
    import_id: Annotated[str, typer.Argument(metavar="ID", help="As `imports` lists it.")],
    server: Server = None,
) -> None:
    """Remove the episodes that only this import supplied."""
    with connect(server) as service:
        undone = service.undo_import(import_id)
    kept = f" Kept {undone.kept:,} that another import supplied too." if undone.kept else ""
    emptied = " That left the run empty, so it is gone." if undone.run_deleted else ""
    say(f"Removed {counted(undone.removed, 'episode')}.{kept}{emptied}")


def import_with_report(
    service: Service, paths: Sequence[Path], run: str, options: ImportOptions
) -> Import:
    """`run` is a name, or the id of a run that exists."""
    before = None
    with suppress(NotFoundError):
        before = service.run(run.strip())
    request = NewImport(
        before.name if before else run,
        source=", ".join(Path(os.path.normpath(path.absolute())).name or "/" for path in paths),
        options=options,
    )
    try:
        with progress_bar() as progress:
            done = service.import_paths(paths, request, progress)
    except KeyboardInterrupt:
        say(
            "Stopped. What was stored stays, and the same command adds the rest. "
            "`rollscope imports` tells how far it got."
        )
        raise
    say("\n".join(_report_lines(done, before)))
    return done


def _report_lines(done: Import, before: Run | None) -> list[str]:
    report = done.report
    lines = findings(report)
    if report.episodes:
        lines += _outcome_lines(done, before)
    return [*lines, report.error] if report.error else lines


def _outcome_lines(done: Import, before: Run | None) -> Iterator[str]:
    report = done.report
    updated = f", {report.updated:,} updated" if report.updated else ""
    bad = f", {counted(report.problem_count, 'problem')}" if report.problem_count else ""
    yield f'Run "{done.run}": {report.new:,} new{updated}, {report.existing:,} already there{bad}.'
    if report.new and before and (others := before.episodes - report.existing - report.updated) > 0:
        # Two experiments under one name would share every mean and curve.
        yield f"The run also holds {counted(others, 'episode')} from earlier imports."
    if report.new:
        yield f"To undo: rollscope undo {done.id}"
