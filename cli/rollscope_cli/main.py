"""The entry point: the table of commands, and errors as one line each."""

import io
import os
import sys
from typing import Annotated

import typer

import rollscope
from rollscope.errors import RollscopeError
from rollscope_cli.commands import (
    audit,
    behaviours,
    browsing,
    exporting,
    importing,
    managing,
    rendering,
    serving,
    spooling,
    tasks,
    tokenizer,
    tokens,
)
from rollscope_cli.terminal import say

app = typer.Typer(
    help="Inspect reinforcement-learning rollouts.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("serve")(serving.serve)
app.command("demo")(serving.demo)
app.command("worker")(serving.worker)
app.command("import")(importing.import_paths)
app.command("send-spool")(spooling.send_spool)
app.command("imports")(importing.imports)
app.command("undo")(importing.undo)
app.command("runs")(browsing.runs)
app.command("episodes")(browsing.episodes)
app.command("groups")(browsing.groups)
app.command("show")(browsing.show)
app.command("track")(behaviours.track)
app.command("discover")(behaviours.discover)
app.command("audit")(audit.audit)
app.command("tasks")(tasks.tasks)
app.command("compare")(tasks.compare)
app.command("render")(rendering.render)
app.command("export")(exporting.export)
app.command("rename")(managing.rename)
app.command("estimator")(managing.estimator)
app.command("tokenizer")(tokenizer.tokenizer)
app.command("delete")(managing.delete)
app.command("backup")(managing.backup)
app.add_typer(tokens.app, name="token")


def _print_version(asked: bool) -> None:
    if asked:
        print(rollscope.__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    pass


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A cluster's locale or a Windows pipe may have no way to write what a policy wrote.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            app()
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        # As after `| head`. Python would otherwise fail again while flushing at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (RollscopeError, OSError) as error:
        say(f"rollscope: {error}")
        sys.exit(2)
