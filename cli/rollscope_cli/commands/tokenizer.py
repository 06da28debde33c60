"""`tokenizer`, and the value of `--tokenizer`. Only the CLI reads a tokenizer's name as a path."""

import os
from pathlib import Path
from typing import Annotated

import typer

from rollscope.errors import NotFoundError
from rollscope.listing import list_files
from rollscope.text import counted
from rollscope_cli.command_registry import Panel, command
from rollscope_cli.connection import connect
from rollscope_cli.options import (
    RunName,
    Server,
)
from rollscope_cli.terminal import escape_control_chars, say


@command(Panel.CHANGE)
def tokenizer(
    run: RunName,
    given: Annotated[
        str | None,
        typer.Argument(
            metavar="PATH_OR_MODEL", help="A tokenizer.json, its folder, or a Hugging Face model."
        ),
    ] = None,
    server: Server = None,
) -> None:
    """Print or set the tokenizer that decodes a run's token ids.

    Stored episodes are decoded again, and keep their ids and notes.
    """
    file = _file_of(given) if given else None
    with connect(server) as client:
        if file:
            done = client.set_tokenizer(run, f"{file.parent.name}/{file.name}", file.read_bytes())
        elif given:
            done = client.set_tokenizer(run, given)
        else:
            if found := client.tokenizer(run):
                print(escape_control_chars(found.name))
            else:
                say("The run has no tokenizer. Name a tokenizer.json, its folder or a hub model.")
            return
    say(f"The run uses {done.tokenizer.name}. Decoded {counted(done.decoded, 'episode')}.")
    if done.misfits:
        say(f"It does not match {counted(done.misfits, 'episode')}, left unchanged.")
    if not done.checked:
        say("The tokenizer could not be checked: no episode has text to compare it with.")


def with_tokenizer(paths: list[Path], given: str) -> tuple[list[Path], str]:
    """Return the paths to import, with any tokenizer file added, and the tokenizer's name."""
    file = _file_of(given)
    if file is None:
        return paths, given
    paths = [*paths, file]
    return paths, next(name for name, path in list_files(paths).paths.items() if path == file)


def _file_of(given: str) -> Path | None:
    """Return the tokenizer file that `given` names, or None if it is a hub model's name."""
    path = Path(os.path.abspath(os.path.expanduser(given)))  # noqa: PTH100, PTH111
    if path.is_file():
        return path
    if path.is_dir():
        for file in (path / "tokenizer.json", path / "tokenizer" / "tokenizer.json"):
            if file.is_file():
                return file
        raise NotFoundError(
            f"{given} holds no tokenizer.json. A fast tokenizer's `save_pretrained` writes one."
        )
    if given.startswith(("/", ".", "~")) or given.endswith(".json"):
        raise NotFoundError(f"{given}: no such file or folder")
    return None
