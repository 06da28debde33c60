"""Runs against a baseline: curves overlaid, and the tasks that improved or regressed most."""

from collections.abc import Sequence

import streamlit as st

from rollscope.client import Client
from rollscope.tasks import (
    ComparedRun,
    Comparison,
    ComparisonQuery,
    Difference,
    Measure,
    Standing,
    TaskChange,
)
from rollscope.text import counted
from rollscope_app import links, query_params
from rollscope_app.charts.step_series import PERCENT
from rollscope_app.charts.tasks import overlaid
from rollscope_app.components import badges, slices, trainer_metrics
from rollscope_app.components.chart_cards import Card, card_grid, shade_incidents
from rollscope_app.components.compared_slices import compared_slices
from rollscope_app.components.episode_table import task_title
from rollscope_app.components.filter_bar import FilterBar, warnings
from rollscope_app.components.layout import copy_link, heading, notice, switch
from rollscope_app.components.split_selector import split_in_url, split_switch
from rollscope_app.components.tables import Column, lead, table
from rollscope_app.components.task_badges import step_label
from rollscope_app.components.top_bar import top_bar
from rollscope_app.formatting import field_label, format_number, percent
from rollscope_app.markup import Element, Node, el, link, show

_AT = "comparison"
_FEW, _MANY = 10, 100
_MEASURES: tuple[Measure, ...] = ("reward", "success")


def page(api: Client) -> None:
    runs = [api.run(name) for name in dict.fromkeys(query_params.texts("run"))]
    top_bar("Compare runs", tab="Runs", runs=runs, has_curves=True)
    query_params.required("run")
    bar = FilterBar(api, _AT, *runs)
    shade_incidents(api, runs)
    title_place = st.container()
    bar.row()
    # Released links choose the measure with `by`, which now also names the field to split by.
    chosen = query_params.text("measure") or query_params.text("by")
    query = ComparisonQuery(
        query_params.texts("run"),
        split=split_in_url(),
        by="success" if chosen == "success" else "reward",
        limit=_MANY if query_params.text("more") else _FEW,
        where=bar.where,
        split_by=bar.by,
        slices=slices.limit_in_url(),
    )
    with bar.explaining_errors():
        found = api.compare_runs(query)
        with title_place:
            show("title", _heading(found))
        _body(api, found)


def _heading(found: Comparison) -> Element:
    choose = links.to(links.RUNS, {"pick": [run.id for run in found.runs]})
    return heading(
        "Compare runs",
        split_switch(_AT, found.splits, found.runs[0].split),
        link(choose, "Change runs", kind="button"),
        copy_link(query_params.changed(_AT)),
    )


def _body(api: Client, found: Comparison) -> None:
    baseline, *others = found.runs
    mixed = "These runs have no split in common, so train episodes are compared with eval episodes."
    show(
        "comparison",
        warnings([f"{run.name}: {one}" for run in found.runs for one in run.warnings]),
        notice(mixed) if len({run.split for run in found.runs if run.episodes}) > 1 else None,
        _runs(found.runs),
    )
    compared_slices(found.runs)
    card_grid(_curves(found.runs))
    trainer_metrics.section(api, [api.run(run.id) for run in found.runs], baseline.split)
    show(
        "differences",
        _measures(found),
        (
            _difference(baseline, run, difference, found.by)
            for run, difference in zip(others, found.differences, strict=True)
        ),
    )


def _runs(runs: Sequence[ComparedRun]) -> Element:
    def name(run: ComparedRun) -> Node:
        why = None if run.steps else "It has no training steps, so no curves."
        why = why if run.episodes else "No episode matches."
        return lead(links.overview(run.id, run.split), run.name, why)

    def role(run: ComparedRun) -> Node:
        if run is runs[0]:
            return el("span.badge", "Baseline")
        order = [run.id, *(other.id for other in runs if other is not run)]
        return link(query_params.changed(_AT, run=order), "Make baseline")

    def episodes(run: ComparedRun) -> Node:
        return link(links.episodes(run.id, f"split={run.split}"), f"{run.episodes:,}")

    columns: list[Column[ComparedRun]] = [
        Column("Run", name, "wide"),
        Column("", role, "word"),
        Column("Episodes", episodes),
        Column("Tasks", lambda run: link(links.tasks(run.id, run.split), f"{run.tasks:,}")),
        Column("Mean reward", lambda run: badges.number(run.mean_reward)),
        Column("Success", lambda run: percent(run.success_rate)),
    ]
    return table(columns, runs)


def _curves(runs: Sequence[ComparedRun]) -> list[Card]:
    charts = [
        ("Reward", "Mean", overlaid(runs, lambda _, one: (one.mean_reward, one.scored), {})),
        (
            "Success",
            "Success rate",
            overlaid(runs, lambda _, one: (one.success_rate, one.judged), PERCENT),
        ),
    ]
    cards = [Card(title, detail, chart) for title, detail, chart in charts if chart is not None]
    units = dict.fromkeys(run.length_field for run in runs)
    return cards + [card for unit in units if (card := _length(runs, unit))]


def _length(runs: Sequence[ComparedRun], unit: str) -> Card | None:
    """Tokens and characters do not share an axis."""
    y = {"rangemode": "tozero"}
    chart = overlaid(
        runs, lambda run, one: (one.length if run.length_field == unit else None, one.measured), y
    )
    return None if chart is None else Card(f"Length in {field_label(unit).lower()}", "Mean", chart)


def _measures(found: Comparison) -> Node:
    if not any(one.shared for one in found.differences):
        return None
    split_by = (links.carried() or links.Carried()).by
    choices = [
        (by.capitalize(), query_params.changed(_AT, measure=by, by=split_by), by == found.by)
        for by in _MEASURES
    ]
    rule = (
        "A task's value is its mean over the last third of the steps that sampled it in each run. "
        "With few episodes, a large change in one task may be chance."
    )
    return el("div.row", switch("Compare tasks by", choices), el("span.muted", rule))


def _difference(baseline: ComparedRun, run: ComparedRun, found: Difference, by: Measure) -> Node:
    title = el("h2", f"{run.name} vs {baseline.name}")
    if not found.shared and query_params.texts("where"):
        return title, notice("No task has matching episodes in both runs.")
    if not found.shared:
        return title, notice("These runs share no task. Tasks match by name, or else by prompt.")
    shared = (
        f"They share {counted(found.shared, 'task')}. "
        f"This run has {run.tasks:,} and the baseline has {baseline.tasks:,}."
    )
    if found.shared == run.tasks == baseline.tasks:
        shared = f"They have the same {counted(found.shared, 'task')}."
    if not found.compared:
        lacking = "reward" if by == "reward" else "success value"
        return title, notice(f"{shared} None has a {lacking} in both runs.")
    if found.compared < found.shared:
        shared += f" {found.compared:,} can be compared by {by}."
    summary = (
        f"{shared} {found.higher:,} ended higher and {found.lower:,} lower. "
        f"Mean change: {format_number(found.mean_change, signed=True)}"
    )
    if found.low is not None:
        summary += f" (95% CI {format_number(found.low)} to {format_number(found.high)})"
    lists = ("Improved most", found.improved), ("Regressed most", found.regressed)
    has_more = max(found.higher, found.lower) > _FEW and not query_params.text("more")
    return (
        title,
        el("p", f"{summary}."),
        el("div.paired", (_changes(baseline, run, *one) for one in lists)),
        el("p", link(query_params.changed(_AT, more=1), f"Show up to {_MANY}"))
        if has_more
        else None,
    )


def _changes(
    baseline: ComparedRun, run: ComparedRun, title: str, changes: Sequence[TaskChange]
) -> Element:
    def name(one: TaskChange) -> Node:
        href = links.task(run.id, one.task, run.split)
        warning = "The runs give this task different texts." if one.text_differs else None
        return lead(href, task_title(one.task_text, one.task, "Unnamed task"), warning)

    def standing(of: ComparedRun, task: str, one: Standing) -> Node:
        href = links.in_steps(of.id, of.split, one.first_step, one.last_step, f"task={task}")
        value = link(href, format_number(one.value), title=f"{of.name}. {step_label(one)}")
        return value, el("span.muted", f" n={one.episodes:,}")

    columns: list[Column[TaskChange]] = [
        Column(title, name, "wide"),
        Column("Baseline", lambda one: standing(baseline, one.task, one.baseline)),
        Column("This run", lambda one: standing(run, one.task, one.other)),
        Column("Change", lambda one: badges.advantage(one.change)),
    ]
    nothing = notice(f"No task {title.split()[0].lower()}.")
    return el("section", table(columns, changes) if changes else nothing)
