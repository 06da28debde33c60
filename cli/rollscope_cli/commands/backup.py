"""`backup`."""

import os
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from rollscope.text import counted
from rollscope_cli.command_registry import Panel, command
from rollscope_cli.terminal import say


@command(Panel.TEAM)
def backup(
    folder: Annotated[
        Path,
        typer.Argument(metavar="FOLDER", help="A new folder, or an earlier backup of this store."),
    ],
) -> None:
    """Back up the database, images and videos to a folder.

    Servers and imports can keep running. A later backup to the same folder replaces the database,
    and copies only the files that are new.
    """
    from rollscope_backend.settings import load_settings
    from rollscope_backend.store import open_store
    from rollscope_db.backup import back_up

    if os.environ.get("ROLLSCOPE_SERVER"):
        say("This backs up the local store. To back up ROLLSCOPE_SERVER, run it on that server.")
    with closing(open_store(load_settings())) as store:
        done = back_up(store, folder)
    say(f"Wrote {done.database}. It uses {counted(done.blobs, 'blob')}, in {folder / 'blobs'}.")
    if done.lost:
        say(
            f"The store is missing {counted(len(done.lost), 'blob')}, such as {done.lost[0]}. "
            "Everything else is backed up."
        )
        raise typer.Exit(1)
