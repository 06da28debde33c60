"""What Split by shows on Compare runs: each slice's mean and curve in every run."""

from collections.abc import Sequence

from rollscope.slices import Slice
from rollscope.tasks import ComparedRun
from rollscope_app.charts import slices as charts
from rollscope_app.charts.slices import Series
from rollscope_app.components import badges, slices
from rollscope_app.components.chart_cards import Card, in_rows
from rollscope_app.components.tables import Column, table
from rollscope_app.formatting import MISSING
from rollscope_app.markup import Node, el, link, show

_Row = tuple[Slice, ...]
"""One slice, in each of the runs."""


def compared_slices(runs: Sequence[ComparedRun]) -> None:
    summaries = [run.summary for run in runs if run.summary]
    if not summaries or (by := summaries[0].by) is None or not summaries[0].slices:
        return
    rows: list[_Row] = list(zip(*(one.slices for one in summaries), strict=True))

    def series(row: _Row, place: int) -> Series:
        href = slices.episodes_of(runs[place].id)(row[place].where)
        return Series(row[place], runs[place].name, href, place)

    def column(place: int) -> Column[_Row]:
        return Column(runs[place].name, lambda row: _mean(series(row, place)))

    names: Column[_Row] = Column(by.label, lambda row: slices.slice_name(by, row[0]), "prose")
    rule = "Each cell has the mean reward, its 95% CI and the number of episodes. "
    left_out = slices.left_out(
        max(summaries, key=lambda one: one.other_slices), with_episodes=False
    )
    listed = table([names, *map(column, range(len(runs)))], rows)
    note = el("p.muted", rule, left_out)
    show("slices", el("div.slices", listed, note))
    cards = [
        Card(f"{by.label}: {slices.slice_name(by, row[0])[:60]}", "Mean reward", figure)
        for row in rows[: slices.CHARTED]
        if any(len(one.steps) > 1 for one in row)
        and (figure := charts.curves([series(row, n) for n in range(len(runs))], charts.reward_of))
    ]
    in_rows(cards)


def _mean(one: Series) -> Node:
    if not one.slice.episodes:
        return el("span.muted", MISSING)
    detail = el("span.muted", " (", slices.interval(one.slice), f") n={one.slice.episodes:,}")
    return link(one.href, badges.number(one.slice.mean_reward)), detail
