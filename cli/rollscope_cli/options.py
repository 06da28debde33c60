"""Options that several commands take."""

from typing import Annotated

import typer

from rollscope.episodes import SearchScope
from rollscope.model import Split

Server = Annotated[
    str | None,
    typer.Option(
        envvar="ROLLSCOPE_SERVER", metavar="URL", help="Use this server instead of the local store."
    ),
]
RunName = Annotated[str, typer.Option("--run", metavar="NAME", help="The run's name or id.")]
AsJson = Annotated[bool, typer.Option("--json", metavar="", help="Print one JSON object per line.")]
OfSplit = Annotated[
    Split | None,
    typer.Option(help="The split to analyse. Default: train, or eval if there is no train."),
]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", metavar="", help="Replace --out if it exists.")
]
Limit = Annotated[
    int | None,
    typer.Option(
        min=0, metavar="N", help="Maximum number of rows. Default: 50, or all with --json."
    ),
]

Where = Annotated[
    list[str] | None,
    typer.Option(
        metavar="CONDITION",
        help="A filter, such as 'reward<0.5' or outcome=truncated. May be repeated.",
    ),
]
Sort = Annotated[
    str | None,
    typer.Option(metavar="FIELD", help="Sort ascending by a field, or descending as in -reward."),
]
Search = Annotated[str, typer.Option(metavar="TEXT", help="Only episodes that contain this text.")]
Regex = Annotated[
    bool, typer.Option("--regex", metavar="", help="Treat TEXT as a regular expression (RE2).")
]
MatchCase = Annotated[
    bool, typer.Option("--match-case", metavar="", help="Make the search case-sensitive.")
]
Within = Annotated[SearchScope, typer.Option(help="Which messages to search.")]
Ray = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS",
        help="Run on this Ray cluster, HOST:PORT or auto. Needs rollscope\\[ray].",
    ),
]
Yes = Annotated[bool, typer.Option("--yes", metavar="", help="Do not ask for confirmation.")]
