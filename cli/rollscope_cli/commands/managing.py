"""`rename`, `estimator` and `delete`."""

from dataclasses import replace
from typing import Annotated, Literal

import typer

from rollscope.queries import RunChange
from rollscope_cli.connecting import RunName, Server, connect
from rollscope_cli.terminal import counted, say


def rename(
    name: Annotated[str, typer.Argument(metavar="NEW_NAME")], run: RunName, server: Server = None
) -> None:
    """Rename a run. Its links keep working."""
    with connect(server) as service:
        say(f'The run is now named "{service.change_run(run, RunChange(name=name)).name}".')


def estimator(
    run: RunName,
    kind: Annotated[
        Literal["grpo", "dr_grpo", "rloo", "producer"] | None,
        typer.Argument(help="'producer' goes back to the trainer's own formula."),
    ] = None,
    std: Annotated[
        Literal["sample", "population"] | None, typer.Option(help="GRPO's divisor: n - 1 or n.")
    ] = None,
    epsilon: Annotated[float | None, typer.Option(min=0, help="Added to GRPO's std.")] = None,
    server: Server = None,
) -> None:
    """Print or change how a run's advantages are computed."""
    with connect(server) as service:
        found = service.run(run)
        if kind == "producer":
            found = service.change_run(run, RunChange(estimator="producer"))
        elif kind or std or epsilon is not None:
            now = found.estimator
            epsilon = now.epsilon if epsilon is None else epsilon
            chosen = replace(now, kind=kind or now.kind, std=std or now.std, epsilon=epsilon)
            found = service.change_run(run, RunChange(estimator=chosen))
    print(found.formula)


def delete(
    run: RunName,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    server: Server = None,
) -> None:
    """Delete a run from the store. The files that it came from are not touched."""
    with connect(server) as service:
        found = service.run(run)
        what = f'"{found.name}" and its {counted(found.episodes, "episode")}'
        if not yes:
            typer.confirm(f"Delete {what}?", abort=True, err=True)
        service.delete_run(found.id)
    say(f"Deleted {what}.")
