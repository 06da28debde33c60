"""`runs`, `episodes`, `groups` and `show`."""

import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, TypeVar

import typer

from rollscope.client import Client
from rollscope.episodes import EpisodeQuery, EpisodeSummary, Field
from rollscope.errors import NotFoundError
from rollscope.fields import (
    EPISODE_FIELDS,
    GROUP_FIELDS,
    SIGNAL_LABELS,
    field_named,
    field_value,
    list_columns,
)
from rollscope.formatting import round_statistic
from rollscope.groups import GroupQuery, GroupSummary
from rollscope.paging import paged
from rollscope.slices import SummaryQuery
from rollscope.text import counted
from rollscope_cli.command_registry import Panel, command
from rollscope_cli.connection import connect
from rollscope_cli.options import (
    AsJson,
    Limit,
    MatchCase,
    Regex,
    RunName,
    Search,
    Server,
    Sort,
    Where,
    Within,
)
from rollscope_cli.tables import Cell, print_table, row_limit
from rollscope_cli.terminal import escape_control_chars, print_json, say
from rollscope_cli.transcript import episode_lines

_Row = TypeVar("_Row", EpisodeSummary, GroupSummary)

_RUN_COLUMNS = ("name", "id", "episodes", "groups", "last_step", "mean_reward", "success_rate")
_BEFORE_MATCH = 15

_Command = TypeVar("_Command", bound=Callable[..., None])


def _with_field_names(table: Mapping[str, Field]) -> Callable[[_Command], _Command]:
    """Fill in `{fields}` and `{signals}` in a command's help."""

    def fill(function: _Command) -> _Command:
        names = ", ".join(name for name in table if not name.startswith("metrics."))
        signals = ", ".join(SIGNAL_LABELS)
        function.__doc__ = (function.__doc__ or "").format(fields=names, signals=signals)
        return function

    return fill


@command(Panel.READ)
def runs(as_json: AsJson = False, server: Server = None) -> None:
    """List the runs."""
    with connect(server) as client:
        found = client.runs()
    if not found:
        say("There are no runs yet. Add one with `rollscope import PATH`.")
    if as_json:
        print_json(found)
    elif found:
        say("Steps, means and rates describe the train split, or eval in a run that has no other.")
        print_table(_RUN_COLUMNS, _values(found, _RUN_COLUMNS), prose=False)


@command(Panel.READ)
@_with_field_names(EPISODE_FIELDS)
def episodes(
    run: RunName,
    where: Where = None,
    search: Search = "",
    regex: Regex = False,
    match_case: MatchCase = False,
    within: Within = "all",
    sort: Sort = None,
    limit: Limit = None,
    as_json: AsJson = False,
    server: Server = None,
) -> None:
    """List a run's episodes.

    Filter and sort by any metric or column, or by: {fields}.
    """
    query = EpisodeQuery(
        where=tuple(where or ()),
        search=search,
        regex=regex,
        match_case=match_case,
        within=within,
        sort=sort,
    )
    said: list[str] = []
    with connect(server) as client:

        def fetch(offset: int, size: int) -> tuple[int, Sequence[EpisodeSummary]]:
            page = client.episodes(run, replace(query, offset=offset, limit=size))
            for warning in () if offset else page.unfilled:
                say(warning)
                said.append(warning)
            return page.total, page.episodes

        found = _for_table(fetch, limit, "episode", as_json=as_json)
        if found is not None:
            # A 0.1.0 server sends only names and kinds.
            fields = [one if one.label else field_named(one.name) for one in client.fields(run)]
            _print_list(found, fields, query, "match" if search else "task_text")
            if query.where or search:
                _say_mean(client, run, query, said)


@command(Panel.READ)
@_with_field_names(GROUP_FIELDS)
def groups(
    run: RunName,
    where: Annotated[
        list[str] | None,
        typer.Option(metavar="CONDITION", help="Such as signal=all_wrong. May be repeated."),
    ] = None,
    sort: Annotated[
        str | None, typer.Option(metavar="FIELD", help="Lowest first; -spread is highest first.")
    ] = None,
    limit: Limit = None,
    as_json: AsJson = False,
    server: Server = None,
) -> None:
    """List a run's groups: the episodes of a task that were normalised together.

    Filter and sort by: {fields}.

    Conditions on episode fields must all hold for one of a group's episodes.

    The values of signal are: {signals}.
    """
    query = GroupQuery(where=tuple(where or ()), sort=sort)
    with connect(server) as client:

        def fetch(offset: int, size: int) -> tuple[int, Sequence[GroupSummary]]:
            page = client.groups(run, replace(query, offset=offset, limit=size))
            for warning in () if offset else page.warnings:
                say(warning)
            return page.total, page.groups

        found = _for_table(fetch, limit, "group", as_json=as_json)
        if found is not None:
            served = [field for one in client.fields(run) for field in one.group_fields]
            _print_list(found, served or list(GROUP_FIELDS.values()), query, "task_text")


@command(Panel.READ)
def show(
    episode_id: Annotated[str, typer.Argument(metavar="ID", help="As `episodes` lists it.")],
    source: Annotated[
        bool, typer.Option("--source", metavar="", help="Print the record that it was read from.")
    ] = False,
    as_json: AsJson = False,
    server: Server = None,
) -> None:
    """Print one whole episode."""
    with connect(server) as client:
        if source:
            record = client.source(episode_id) + b"\n"
            if sys.stdout.isatty():
                record = escape_control_chars(record.decode(errors="replace")).encode()
            sys.stdout.buffer.write(record)
        elif as_json:
            print_json([client.episode(episode_id)])
        else:
            print(escape_control_chars("\n".join(episode_lines(client.episode(episode_id)))))


def _for_table(
    fetch: Callable[[int, int], tuple[int, Sequence[_Row]]],
    limit: int | None,
    noun: str,
    *,
    as_json: bool,
) -> list[_Row] | None:
    """Return the rows and print their count, or with `as_json` print them and return None."""
    totals = []

    def counting(offset: int, size: int) -> tuple[int, Sequence[_Row]]:
        total, page = fetch(offset, size)
        totals.append(total)
        return total, page

    rows = paged(counting, row_limit(limit, as_json))
    if as_json:
        print_json(rows)
        return None
    found = list(rows)
    _say_count(len(found), totals[-1], noun)
    return found


def _say_mean(client: Client, run: str, query: EpisodeQuery, said: list[str]) -> None:
    filters = {
        name: getattr(query, name) for name in ("where", "search", "regex", "match_case", "within")
    }
    with suppress(NotFoundError):  # A 0.1.0 server has no summaries.
        found = client.summary(run, SummaryQuery(**filters, curves=False))
        for warning in found.warnings:
            if warning not in said:
                say(warning)
        if (mean := found.total.mean_reward) is not None:
            say(f"Mean reward: {round_statistic(mean)}, of {found.total.scored:,} scored.")


def _say_count(shown: int, total: int, noun: str) -> None:
    some = f". These are the first {shown:,}; --limit shows more." if 0 < shown < total else ""
    say(f"{counted(total, noun)}{some}")


def _values(rows: Iterable[object], columns: Sequence[str]) -> list[list[Cell]]:
    return [[getattr(row, name) for name in columns] for row in rows]


def _print_list(
    rows: Sequence[_Row], fields: list[Field], query: EpisodeQuery | GroupQuery, last: str
) -> None:
    used: list[str] = [re.split(r"!=|[<>=]", condition)[0].strip() for condition in query.where]
    columns: list[Field] = list_columns(fields, [*used, (query.sort or "").removeprefix("-")])
    names = ["id", *(field.name for field in columns), last]
    cells = [[_value(row, name) for name in names] for row in rows]
    print_table(names, cells, prose=True, fields=columns)


def _value(row: EpisodeSummary | GroupSummary, name: str) -> Cell:
    if name == "match" and isinstance(row, EpisodeSummary) and (found := row.snippet):
        cut = "…" if len(found.before) > _BEFORE_MATCH else ""
        return f"{cut}{found.before[-_BEFORE_MATCH:]}{found.match}{found.after}"
    value: Cell = field_value(row, name)
    return value
