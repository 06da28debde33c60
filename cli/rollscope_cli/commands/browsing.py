"""`runs`, `episodes`, `groups` and `show`."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Annotated, TypeVar

import typer

from rollscope.model import POLICY_ROLE
from rollscope.queries import MAX_PAGE, EpisodeQuery, GroupQuery, SearchScope
from rollscope.replies import EpisodeDetail
from rollscope.text import text_of_message
from rollscope_cli.connecting import AsJson, RunName, Server, connect
from rollscope_cli.terminal import cell, counted, harmless, print_json, print_table, say

T = TypeVar("T")

Where = Annotated[
    list[str] | None,
    typer.Option(metavar="CONDITION", help="Such as 'reward<0.5'. May be repeated."),
]
Sort = Annotated[str | None, typer.Option(metavar="FIELD", help="'-reward' is highest first.")]
Limit = Annotated[int | None, typer.Option(min=0, help="Default: 50 in a table, all with --json.")]

_TABLE_ROWS = 50
_RUN_COLUMNS = ("name", "id", "episodes", "groups", "last_step", "mean_reward", "success_rate")
_FACTS = (
    "train_step",
    "split",
    "reward",
    "advantage",
    "turns",
    "outcome",
    "stop_reason",
    "success",
)
_GROUP_COLUMNS = ("id", "train_step", "split", "size", "mean", "spread", "signal", "task_text")


def runs(as_json: AsJson = False, server: Server = None) -> None:
    """List the runs."""
    with connect(server) as service:
        found = service.runs()
    if not found:
        say("There are no runs yet. Add one with `rollscope import PATH`.")
    _print(found, _RUN_COLUMNS, as_json)


def episodes(
    run: RunName,
    where: Where = None,
    search: Annotated[str, typer.Option(metavar="TEXT", help="Only episodes with this text.")] = "",
    regex: Annotated[bool, typer.Option("--regex", help="The search is an RE2 pattern.")] = False,
    match_case: Annotated[bool, typer.Option("--match-case", help="Mind letter case.")] = False,
    within: Annotated[SearchScope, typer.Option(help="Where to search.")] = "all",
    sort: Sort = None,
    limit: Limit = None,
    as_json: AsJson = False,
    server: Server = None,
) -> None:
    """List a run's episodes."""
    query = EpisodeQuery(tuple(where or ()), search, regex, match_case, within, sort)
    with connect(server) as service:

        def fetch(offset: int, size: int) -> tuple[int, Sequence[object]]:
            page = service.episodes(run, replace(query, offset=offset, limit=size))
            return page.total, page.episodes

        _print(_paged(fetch, limit, as_json, "episode"), ("id", *_FACTS, "task_text"), as_json)


def groups(
    run: RunName,
    where: Where = None,
    sort: Sort = None,
    limit: Limit = None,
    as_json: AsJson = False,
    server: Server = None,
) -> None:
    """List a run's groups. Fields: train_step, split, task, size, mean, spread, signal, uneven."""
    with connect(server) as service:

        def fetch(offset: int, size: int) -> tuple[int, Sequence[object]]:
            page = service.groups(run, GroupQuery(tuple(where or ()), sort, offset, size))
            return page.total, page.groups

        _print(_paged(fetch, limit, as_json, "group"), _GROUP_COLUMNS, as_json)


def show(
    episode_id: Annotated[str, typer.Argument(metavar="ID", help="As `episodes` lists it.")],
    source: Annotated[bool, typer.Option("--source", help="Print its source record.")] = False,
    as_json: AsJson = False,
    server: Server = None,
) -> None:
    """Print one whole episode."""
    with connect(server) as service:
        if source:
            record = service.source(episode_id) + b"\n"
            if sys.stdout.isatty():
                record = harmless(record.decode(errors="replace")).encode()
            sys.stdout.buffer.write(record)
        elif as_json:
            print_json([service.episode(episode_id)])
        else:
            print(harmless("\n".join(_episode_lines(service.episode(episode_id)))))


def _paged(
    fetch: Callable[[int, int], tuple[int, Sequence[T]]],
    limit: int | None,
    as_json: bool,
    noun: str,
) -> Iterator[T]:
    if limit is None:
        limit = sys.maxsize if as_json else _TABLE_ROWS
    offset = 0
    while True:
        size = min(MAX_PAGE, limit - offset)
        total, rows = fetch(offset, size)
        yield from rows
        offset += size
        if offset >= min(total, limit):
            break
    if not as_json:
        say(f"{counted(total, noun)}{f'; the first {limit:,}:' if total > limit else ''}")


def _print(rows: Iterable[object], columns: Sequence[str], as_json: bool) -> None:
    if as_json:
        print_json(rows)
    else:
        print_table(columns, [[getattr(row, name) for name in columns] for row in rows])


def _episode_lines(episode: EpisodeDetail) -> Iterator[str]:
    for name in ("id", "run", "task", "group", *_FACTS):
        if (value := getattr(episode, name)) is not None:
            rule = episode.inferred.get(name)
            yield f"{name}: {cell(value)}{f' (inferred: {rule})' if rule else ''}"
    if episode.reference is not None:
        yield f"reference: {episode.reference}"
    yield from (f"metrics.{name}: {cell(value)}" for name, value in episode.metrics.items())
    yield from (f"{name}: {text}" for name, text in episode.info.items())
    turn = 0
    for message in episode.messages:
        title = message.role
        if message.role == POLICY_ROLE:
            reward = "" if message.reward is None else f", reward {cell(message.reward)}"
            title, turn = f"{title} (turn {turn}{reward})", turn + 1
        yield f"\n--- {title} ---"
        if message.note:
            yield f"[{message.note}]"
        yield text_of_message(message)
