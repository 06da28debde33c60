"""`imports` and `undo`."""

from typing import Annotated

import typer

from rollscope.text import counted
from rollscope_cli.command_registry import Panel, command
from rollscope_cli.connection import connect
from rollscope_cli.options import AsJson, Server
from rollscope_cli.tables import moment, print_table
from rollscope_cli.terminal import print_json, say


@command(Panel.ADD)
def imports(
    run: Annotated[
        str | None, typer.Option(metavar="NAME", help="List only this run's imports.")
    ] = None,
    as_json: AsJson = False,
    server: Server = None,
) -> None:
    """List the latest imports."""
    with connect(server) as client:
        found = client.imports(run)
    if as_json:
        print_json(found)
        return
    if not found:
        say("There are no imports yet. Start one with `rollscope import PATH`.")
    rows = [
        (
            one.id,
            moment(one.created_at),
            one.run,
            one.status,
            one.report.new,
            one.report.problem_count,
            one.source,
        )
        for one in found
    ]
    print_table(("id", "when", "run", "status", "new", "problems", "source"), rows, prose=True)


@command(Panel.ADD)
def undo(
    import_id: Annotated[
        str, typer.Argument(metavar="ID", help="The import's id, from `rollscope imports`.")
    ],
    server: Server = None,
) -> None:
    """Undo an import: remove the episodes that no other import supplied."""
    with connect(server) as client:
        undone = client.undo_import(import_id)
    kept = f" Kept {undone.kept:,} that another import supplied too." if undone.kept else ""
    emptied = " That left the run empty, so it was deleted." if undone.run_deleted else ""
    say(f"Removed {counted(undone.removed, 'episode')}.{kept}{emptied}")
