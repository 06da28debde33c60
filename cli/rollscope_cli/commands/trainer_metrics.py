"""`metrics`."""

from typing import Annotated

import typer

from rollscope_cli.command_registry import Panel, command
from rollscope_cli.connection import connect
from rollscope_cli.options import AsJson, RunName, Server
from rollscope_cli.tables import cell, print_table
from rollscope_cli.terminal import print_json, say

Names = Annotated[
    list[str] | None,
    typer.Argument(metavar="[METRIC]...", help="Print the points of these series."),
]


@command(Panel.READ)
def metrics(
    run: RunName, names: Names = None, as_json: AsJson = False, server: Server = None
) -> None:
    """List the trainer's own metrics, such as entropy and KL, or print their points."""
    with connect(server) as client:
        found = client.trainer_metrics(run).metrics
        points = client.list_metric_points(run, *names) if names else []
    if as_json:
        print_json(points if names else found)
    elif names:
        values = [(one.name, one.train_step, one.not_finite or one.value) for one in points]
        print_table(("name", "train_step", "value"), values, prose=False)
    else:
        header = ("name", "kind", "points", "first_step", "last_step", "not_finite", "last_value")
        rows = [
            (
                *(one.name, one.kind, one.points, one.first_step, one.last_step),
                *(one.not_finite or None, one.last_value),
            )
            for one in found
        ]
        print_table(header, rows, prose=False)
    for one in found:
        if one.axis_warning and (one.name in names if names else one.kind):
            say(cell(f"{one.name}: {one.axis_warning}"))
    if not found:
        say("The run has no trainer metrics. Import the trainer's log folder into it.")
