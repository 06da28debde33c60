"""Options that commands share, and the store or server that they lead to."""

from contextlib import closing
from typing import Annotated

import typer

from rollscope.service import Service
from rollscope_cli.loading import loading

Server = Annotated[
    str | None,
    typer.Option(
        envvar="ROLLSCOPE_SERVER", metavar="URL", help="Use a server in place of the local store."
    ),
]
RunName = Annotated[str, typer.Option("--run", metavar="NAME", help="The run's name or id.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]


def connect(server: str | None) -> closing[Service]:
    if server:
        from rollscope.client import Client

        return closing(Client(server))
    with loading():
        from rollscope_backend.local import LocalService
        from rollscope_backend.settings import load_settings

    return closing(LocalService(load_settings()))
