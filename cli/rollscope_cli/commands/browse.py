"""`runs`, `episodes`, `groups` and `show`."""

import re
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Annotated, TypeVar

import typer

from rollscope.episodes import EpisodeQuery, EpisodeSummary
from rollscope.groups import GroupQuery, GroupSummary
from rollscope.paging import paged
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
_EPISODE_COLUMNS = (
    "id",
    "train_step",
    "split",
    "reward",
    "advantage",
    "turns",
    "outcome",
    "stop_reason",
    "success",
)
_OTHER_EPISODE_FIELDS = ("task", "group", "logged_advantage", "frames", "chars", "invalid_reward")
_GROUP_COLUMNS = ("id", "train_step", "split", "size", "mean", "spread", "signal", "task_text")
_BEFORE_MATCH = 15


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

    Filter and sort by the table's columns, by task, group, signal or tag, or by any metric.
    """
    query = EpisodeQuery(
        where=tuple(where or ()),
        search=search,
        regex=regex,
        match_case=match_case,
        within=within,
        sort=sort,
    )
    with connect(server) as client:

        def fetch(offset: int, size: int) -> tuple[int, Sequence[EpisodeSummary]]:
            page = client.episodes(run, replace(query, offset=offset, limit=size))
            return page.total, page.episodes

        found = _for_table(fetch, limit, "episode", as_json=as_json)
    if found is None:
        return
    columns = [*_EPISODE_COLUMNS, *_asked_about(query, found), "match" if search else "task_text"]
    print_table(columns, [[_field(one, name) for name in columns] for one in found], prose=True)


@command(Panel.READ)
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
    """List a run's groups: the rollouts of a task that were normalised together.

    Filter and sort by train_step, split, task, size, mean, spread, signal and uneven.

    The signals are mixed, all_wrong, all_right, tied and single.
    """
    query = GroupQuery(where=tuple(where or ()), sort=sort)
    with connect(server) as client:

        def fetch(offset: int, size: int) -> tuple[int, Sequence[GroupSummary]]:
            page = client.groups(run, replace(query, offset=offset, limit=size))
            return page.total, page.groups

        found = _for_table(fetch, limit, "group", as_json=as_json)
    if found is not None:
        print_table(_GROUP_COLUMNS, _values(found, _GROUP_COLUMNS), prose=True)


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
    """The rows, after saying how many of all they are. None once it has printed them as JSON."""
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


def _say_count(shown: int, total: int, noun: str) -> None:
    some = f". These are the first {shown:,}; --limit shows more." if 0 < shown < total else ""
    say(f"{counted(total, noun)}{some}")


def _values(rows: Iterable[object], columns: Sequence[str]) -> list[list[Cell]]:
    return [[getattr(row, name) for name in columns] for row in rows]


def _asked_about(query: EpisodeQuery, found: Sequence[EpisodeSummary]) -> list[str]:
    """The further columns that show why these rows were chosen, and in this order."""
    metrics = {f"metrics.{name}" for episode in found for name in episode.metrics}
    names = [re.split(r"!=|[<>=]", condition)[0].strip() for condition in query.where]
    columns = []
    for name in (*names, (query.sort or "").removeprefix("-")):
        if name in _OTHER_EPISODE_FIELDS:
            columns.append(name)
        elif name not in _EPISODE_COLUMNS:
            columns += sorted(metrics & {name, f"metrics.{name}"})
    return list(dict.fromkeys(columns))


def _field(episode: EpisodeSummary, name: str) -> Cell:
    if name.startswith("metrics."):
        return episode.metrics.get(name.removeprefix("metrics."))
    if name == "match":
        if (found := episode.snippet) is None:
            return None
        cut = "…" if len(found.before) > _BEFORE_MATCH else ""
        return f"{cut}{found.before[-_BEFORE_MATCH:]}{found.match}{found.after}"
    value: Cell = getattr(episode, name)
    return value
