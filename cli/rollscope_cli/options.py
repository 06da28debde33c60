"""Options that several commands take."""

from typing import Annotated

import typer

from rollscope.episodes import SearchScope
from rollscope.model import Split

Server = Annotated[
    str | None,
    typer.Option(
        envvar="ROLLSCOPE_SERVER", metavar="URL", help="Use a server in place of the local store."
    ),
]
RunName = Annotated[str, typer.Option("--run", metavar="NAME", help="The run's name or id.")]
AsJson = Annotated[bool, typer.Option("--json", metavar="", help="Print JSON, one object a line.")]
OfSplit = Annotated[
    Split | None, typer.Option(help="Default: train, unless the run has only eval.")
]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", metavar="", help="Replace what is at --out.")
]
Limit = Annotated[
    int | None, typer.Option(min=0, metavar="N", help="Default: 50 in a table, all with --json.")
]

Where = Annotated[
    list[str] | None,
    typer.Option(
        metavar="CONDITION", help="Such as 'reward<0.5' or outcome=truncated. May be repeated."
    ),
]
Sort = Annotated[
    str | None, typer.Option(metavar="FIELD", help="Lowest first; -reward is highest first.")
]
Search = Annotated[str, typer.Option(metavar="TEXT", help="Only episodes with this text.")]
Regex = Annotated[
    bool, typer.Option("--regex", metavar="", help="TEXT is a regular expression (RE2).")
]
MatchCase = Annotated[
    bool, typer.Option("--match-case", metavar="", help="Tell upper from lower case.")
]
Within = Annotated[SearchScope, typer.Option(help="Whose text to look in.")]
