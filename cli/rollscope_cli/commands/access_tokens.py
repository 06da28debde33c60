"""`token create`, `token list` and `token revoke`."""

from typing import Annotated

import typer

from rollscope.team import NewToken, Role
from rollscope_cli.connection import connect
from rollscope_cli.options import (
    AsJson,
    Server,
)
from rollscope_cli.tables import moment, print_table
from rollscope_cli.terminal import print_json, say

app = typer.Typer(
    help="Manage the tokens that people and scripts sign in with.", no_args_is_help=True
)

Name = Annotated[
    str, typer.Argument(metavar="NAME", help="The token's name, shown as the author of notes.")
]


@app.command()
def create(
    name: Name,
    role: Annotated[
        Role, typer.Option(help="Viewers read, editors also write, admins also manage tokens.")
    ] = "viewer",
    server: Server = None,
) -> None:
    """Create a token and print it. It cannot be shown again."""
    with connect(server) as client:
        print(client.create_token(NewToken(name, role)).secret)


@app.command("list")
def list_tokens(as_json: AsJson = False, server: Server = None) -> None:
    """List the tokens' names and roles."""
    with connect(server) as client:
        found = client.tokens()
    if as_json:
        print_json(found)
        return
    rows = [(one.name, one.role, moment(one.created_at)) for one in found]
    print_table(("name", "role", "created"), rows, prose=False)


@app.command()
def revoke(name: Name, server: Server = None) -> None:
    """Revoke a token, with its browser sessions and share links."""
    with connect(server) as client:
        client.revoke_token(name)
    say(f"Revoked {name}.")
