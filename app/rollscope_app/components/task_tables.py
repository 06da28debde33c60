"""An overview's tables by task: of negotiations, of GUI episodes, or of a run with no curves."""

from collections.abc import Callable
from dataclasses import dataclass

from rollscope.formatting import in_words
from rollscope.overview import Bargaining, Overview, Statistics, TaskStatistics
from rollscope.text import counted
from rollscope_app import links
from rollscope_app.components import badges
from rollscope_app.components.episode_table import task_title
from rollscope_app.components.tables import Column, lead, table
from rollscope_app.formatting import MISSING, format_logged, format_number, percent
from rollscope_app.markup import Node, el, link

_CAUSES_IN_TABLE = 3
_PRICE_DIGITS = 8


@dataclass(frozen=True)
class _Row:
    title: str
    statistics: Statistics
    run_id: str
    where: tuple[str, ...]

    def href(self, *where: str, sort: str | None = None) -> str:
        return links.episodes(self.run_id, *self.where, *where, sort=sort)


def task_tables(run_id: str, overview: Overview) -> Node:
    if not (overview.total.bargaining or overview.total.actions):
        return _plain_table(run_id, overview) if len(overview.steps) < 2 else None
    total = _total(run_id, overview)
    rows = [
        _Row(task_title(t.task_text, t.task, ""), t, run_id, (*total.where, f"task={t.task}"))
        for t in overview.tasks
    ]
    is_cut = len(rows) < overview.task_count
    suffix = f" (the {len(rows)} most frequent of {overview.task_count:,})" if is_cut else ""
    if [row.statistics.episodes for row in rows] != [overview.total.episodes]:
        rows.append(total)
    tables: list[Node] = []
    if overview.total.bargaining:
        shown = [row for row in rows if row.statistics.bargaining]
        tables += [el("h2", f"Negotiations by task{suffix}"), table(_negotiation_columns(), shown)]
    if overview.total.actions:
        title = "Success by task" if overview.total.judged else "Tasks"
        tables += [el("h2", title + suffix), table(_gui_columns(overview.total), rows)]
    return tables


def _plain_table(run_id: str, overview: Overview) -> Node:
    def name(task: TaskStatistics) -> Node:
        href = links.episodes(run_id, f"split={overview.split}", f"task={task.task}")
        return lead(href, task_title(task.task_text, task.task, ""))

    columns: list[Column[TaskStatistics]] = [
        Column("Task", name, "wide"),
        Column("Episodes", lambda task: f"{task.episodes:,}"),
        Column("Mean reward", lambda task: badges.number(task.reward_mean)),
    ]
    if overview.total.judged:
        columns.append(Column("Success", lambda task: percent(task.success_rate)))
    shown = len(overview.tasks)
    title = "Tasks" if shown == overview.task_count else f"The {shown} most frequent tasks"
    return (el("h2", title), table(columns, overview.tasks)) if shown else None


def _total(run_id: str, overview: Overview) -> _Row:
    return _Row("All episodes", overview.total, run_id, (f"split={overview.split}",))


def _negotiation_columns() -> list[Column[_Row]]:
    def column(title: str, cell: Callable[[_Row, Bargaining], Node]) -> Column[_Row]:
        return Column(
            title, lambda row: row.statistics.bargaining and cell(row, row.statistics.bargaining)
        )

    def mean(row: _Row, value: float | None, basis: str, field: str, where: str) -> Node:
        if value is None:
            return badges.number(None)
        href = row.href(where, sort=f"-{field}")
        return link(href, format_number(value), title=f"{value!r}, the mean of {basis}")

    def price(row: _Row, one: Bargaining) -> Node:
        basis, field = f"{one.priced:,} of {counted(one.deals, 'deal')}", "metrics.deal_price"
        known = el("span.muted", f" ({basis})") if 0 < one.priced < one.deals else None
        return mean(row, one.price_mean, basis, field, f"{field}!=null"), known

    def prices(_: _Row, one: Bargaining) -> Node:
        ends = (one.price_min, one.price_max)
        return " to ".join(dict.fromkeys(format_logged(end, ends, _PRICE_DIGITS) for end in ends))

    def rounds(row: _Row, one: Bargaining) -> Node:
        return mean(row, one.rounds_mean, f"{one.decided:,}", "turns", "metrics.deal!=null")

    def score(row: _Row, one: Bargaining) -> Node:
        return mean(row, one.score_mean, f"{one.graded:,}", "metrics.score", "metrics.score!=null")

    return [
        *_first_columns(),
        column("Deal rate", lambda row, one: _rate(one.deals, one.decided, row, "metrics.deal=1")),
        column("Mean price", price),
        column("Price range", prices),
        column("Mean rounds", rounds),
        column("Mean score", score),
        Column("Success", _success),
        Column("Mean reward", lambda row: badges.number(row.statistics.reward_mean)),
    ]


def _gui_columns(total: Statistics) -> list[Column[_Row]]:
    def cause(name: str) -> Column[_Row]:
        def cell(row: _Row) -> Node:
            count = row.statistics.stop_reasons.get(name)
            return link(row.href(f"stop_reason={name}"), f"{count:,}") if count else "0"

        return Column(in_words(name)[:24], cell)

    return [
        *_first_columns(),
        *([Column("Success", _success)] if total.judged else []),
        Column("Mean reward", lambda row: badges.number(row.statistics.reward_mean)),
        *map(cause, list(total.stop_reasons)[:_CAUSES_IN_TABLE]),
    ]


def _first_columns() -> list[Column[_Row]]:
    return [
        Column("Task", lambda row: lead(row.href(), row.title), "wide"),
        Column("Episodes", lambda row: f"{row.statistics.episodes:,}"),
    ]


def _success(row: _Row) -> Node:
    judged = row.statistics.judged
    return _rate(round((row.statistics.success_rate or 0) * judged), judged, row, "success=true")


def _rate(part: int, whole: int, row: _Row, where: str) -> Node:
    if not whole:
        return el("span.muted", MISSING)
    words = percent(part / whole)
    return el(
        "span.reward",
        el("span.muted", f"{part:,} of {whole:,}"),
        link(row.href(where), words, kind="rate") if part else el("span.rate", words),
        el("span.meter.scaled", style=badges.Scale(0, 1).style(part / whole)),
    )
