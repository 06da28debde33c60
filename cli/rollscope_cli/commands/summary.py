"""`summary`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from rollscope.slices import Summary, SummaryQuery
from rollscope.text import counted
from rollscope_cli.command_registry import Panel, command
from rollscope_cli.connection import connect
from rollscope_cli.options import AsJson, MatchCase, Regex, RunName, Search, Server, Where, Within
from rollscope_cli.slice_table import print_slices
from rollscope_cli.terminal import print_json, say


@command(Panel.ANALYSE)
def summary(
    run: RunName,
    by: Annotated[
        str | None, typer.Option(metavar="FIELD", help="Split by this field, metric or column.")
    ] = None,
    where: Where = None,
    search: Search = "",
    regex: Regex = False,
    match_case: MatchCase = False,
    within: Within = "all",
    as_json: AsJson = False,
    server: Server = None,
) -> None:
    """Print the mean reward of the episodes that `episodes` lists, whole or slice by slice.

    low and high are a 95% interval with the group as the unit. effect is a slice's reward against
    the other episodes of the same groups.
    """
    query = SummaryQuery(
        by=by,
        where=tuple(where or ()),
        search=search,
        regex=regex,
        match_case=match_case,
        within=within,
        curves=as_json,
    )
    with connect(server) as client:
        found = client.summary(run, query)
    if as_json:
        print_json(found.slices)
    else:
        print_slices(found)
    for line in _remarks(found):
        say(line)


def _remarks(found: Summary) -> Iterator[str]:
    yield from found.warnings
    total = found.total
    if not total.episodes:
        yield "No episode matches."
    if len(found.splits) > 1 and not (found.by and found.by.name == "split"):
        counts = " and ".join(f"{count:,} {split}" for split, count in found.splits.items())
        yield f"This covers {counts} episodes. --where split=train keeps one split."
    if left_out := total.episodes - total.scored:
        yield f"Means leave out {counted(left_out, 'unscored or partial episode')}."
    if found.overlapping:
        yield "Some episodes are in more than one slice."
