"""Every command, in the order and the panels of `rollscope --help`."""

from collections.abc import Callable
from typing import Annotated

import typer

import rollscope
from rollscope_cli.commands import (
    access_tokens,
    audit,
    backup,
    behaviours,
    browse,
    edit_run,
    export,
    import_files,
    import_history,
    render,
    send_spool,
    serve,
    tasks,
    tokenizer,
)

_TEAM = "Run a team's server"
_PANELS: dict[str, dict[str, Callable[..., None]]] = {
    "Open the dashboard": {"demo": serve.demo, "serve": serve.serve},
    "Add rollouts": {
        "import": import_files.import_paths,
        "imports": import_history.imports,
        "undo": import_history.undo,
        "send-spool": send_spool.send_spool,
    },
    "Read": {
        "runs": browse.runs,
        "episodes": browse.episodes,
        "groups": browse.groups,
        "show": browse.show,
    },
    "Analyse": {
        "audit": audit.audit,
        "discover": behaviours.discover,
        "track": behaviours.track,
        "tasks": tasks.tasks,
        "compare": tasks.compare,
    },
    "Write files": {"export": export.export, "render": render.render},
    "Change a run": {
        "rename": edit_run.rename,
        "estimator": edit_run.estimator,
        "tokenizer": tokenizer.tokenizer,
        "delete": edit_run.delete,
    },
    _TEAM: {"worker": serve.worker, "backup": backup.backup},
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
app.add_typer(access_tokens.app, name="token", rich_help_panel=_TEAM)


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
