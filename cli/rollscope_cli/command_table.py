"""Every command, in the order and the panels of `rollscope --help`."""

from collections.abc import Callable
from typing import Annotated

import typer

import rollscope
from rollscope_cli.commands import (
    audit,
    backup,
    behaviours,
    browsing,
    exporting,
    history,
    importing,
    managing,
    rendering,
    serving,
    spooling,
    tasks,
    tokenizer,
    tokens,
)

_TEAM = "Run a team's server"
_PANELS: dict[str, dict[str, Callable[..., None]]] = {
    "Open the dashboard": {"demo": serving.demo, "serve": serving.serve},
    "Add rollouts": {
        "import": importing.import_paths,
        "imports": history.imports,
        "undo": history.undo,
        "send-spool": spooling.send_spool,
    },
    "Read": {
        "runs": browsing.runs,
        "episodes": browsing.episodes,
        "groups": browsing.groups,
        "show": browsing.show,
    },
    "Analyse": {
        "audit": audit.audit,
        "discover": behaviours.discover,
        "track": behaviours.track,
        "tasks": tasks.tasks,
        "compare": tasks.compare,
    },
    "Write files": {"export": exporting.export, "render": rendering.render},
    "Change a run": {
        "rename": managing.rename,
        "estimator": managing.estimator,
        "tokenizer": tokenizer.tokenizer,
        "delete": managing.delete,
    },
    _TEAM: {"worker": serving.worker, "backup": backup.backup},
}

app = typer.Typer(
    help="Inspect reinforcement-learning rollouts.\n\n"
    "Start with `rollscope demo`, or with `rollscope serve PATH` for your own files.",
    epilog="Runs are kept in ~/.rollscope, or in the folder that ROLLSCOPE_DATA names. "
    "`rollscope COMMAND --help` describes a command.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for panel, commands in _PANELS.items():
    for name, command in commands.items():
        app.command(name, rich_help_panel=panel)(command)
app.add_typer(tokens.app, name="token", rich_help_panel=_TEAM)


def _print_version(asked: bool) -> None:
    if asked:
        print(rollscope.__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version",
            metavar="",
            callback=_print_version,
            is_eager=True,
            help="Print the version.",
        ),
    ] = False,
) -> None:
    pass
