"""Which tasks were learned or lost: a map of reward by task and training step."""

from bisect import bisect_right

import streamlit as st

from rollscope.client import Client
from rollscope.runs import Run
from rollscope.slices import SummaryQuery
from rollscope.tasks import Tally, TaskKind, TaskMap, TaskQuery, TaskSummary
from rollscope.text import counted
from rollscope_app import links, query_params
from rollscope_app.charts import tasks as charts
from rollscope_app.components import badges, slices, success_threshold, task_badges
from rollscope_app.components.chart_cards import Card, chart_card, shade_incidents
from rollscope_app.components.episode_table import task_title
from rollscope_app.components.filter_bar import FilterBar, warnings
from rollscope_app.components.layout import empty, notice, switch, tile, with_count
from rollscope_app.components.split_selector import split_in_url, split_switch
from rollscope_app.components.tables import PAGE_SIZE, Column, lead, page_offset, pager, table
from rollscope_app.components.top_bar import top_bar
from rollscope_app.formatting import format_logged, format_number, percent
from rollscope_app.markup import Element, Node, el, link, show


def page(api: Client) -> None:
    run = api.run(query_params.required("run"))
    top_bar("Tasks", run, has_curves=True)
    bar = FilterBar(api, "tasks", run)
    shade_incidents(api, [run])
    with st.container(horizontal=True, vertical_alignment="center"):
        bar.controls()
        st.text_input(
            "Search tasks",
            placeholder="Search tasks by name or text",
            icon=":material/search:",
            label_visibility="collapsed",
            **query_params.bound("search", query_params.text("search")),
        )
        success_threshold.threshold_box()
    with bar.explaining_errors():
        _body(api, run, bar)


def _body(api: Client, run: Run, bar: FilterBar) -> None:
    kind = next((name for name in task_badges.KINDS if name == query_params.text("kind")), None)
    split, sort = split_in_url(), query_params.text("sort") or None
    query = TaskQuery(
        split=split,
        solved_above=success_threshold.threshold_in_url(),
        kind=kind,
        sort=sort,
        offset=page_offset(),
        limit=PAGE_SIZE,
        where=bar.where,
        search=query_params.text("search"),
    )
    found = api.tasks(run.id, query)
    splits = split_switch("tasks", found.splits, found.split)
    if not found.tasks:
        episodes = link(links.episodes(run.id), "See episodes", kind="button")
        place = "that matches the filter" if bar.where else "in this run"
        nothing = empty(f"No {found.split} episode {place} has a task.", episodes)
        show("tasks", el("div.summary", splits, bar.chips()), warnings(found.warnings), nothing)
        return
    scope = [f"split={found.split}"] if len(found.splits) > 1 else []
    scope += ["task!=null"] if found.without_task else []
    asked = SummaryQuery(by=bar.by, where=(*bar.where, *scope) if bar.where or bar.by else ())
    summary = slices.list_summary(api, run, asked)
    mean = slices.mean_in_words(summary)
    show("rule", el("div.summary", splits, bar.chips(), mean, el("span.muted", found.solved_rule)))
    slices.list_slices("tasks", summary)
    # The search narrows only the list, which should then be in sight.
    if not query.search:
        _pass_at_k(run, found)
    once = "No task appears at more than one training step, so there are no trends to show."
    show(
        "tasks",
        _kinds(found, kind) if found.recurring else notice(once) if found.spans else None,
        el("div.row", el("span.muted.grow", _footnotes(run, found, kind)), _legend(run, found)),
        _map(run, found),
        pager("tasks", found.total),
    )


def _pass_at_k(run: Run, found: TaskMap) -> None:
    href = links.episodes(run.id, f"split={found.split}")
    latest = ", latest" if len(found.spans) > 1 else ""
    note = "The chance that at least one of k episodes solves a task"
    tiles = [
        tile(f"pass@{one.k}", percent(one.latest), counted(one.tasks, "task") + latest, href)
        for one in found.pass_at_k
    ]
    if not tiles or len(found.spans) < 2:
        show("passes", (el("div.tiles", tiles), el("p.muted", f"{note}.")) if tiles else None)
        return
    left, right = st.columns([1, 2])
    with left:
        note += ", at the last step that sampled it."
        show("passes", el("div.tiles.two", tiles), el("p.muted", note))
    with right:
        detail = "Mean over the tasks sampled at each step"
        chart_card(Card("pass@k", detail, charts.pass_at_k(run.id, found)))


def _kinds(found: TaskMap, current: TaskKind | None) -> Element:
    def choice(name: str, count: int, kind: TaskKind | None) -> tuple[Node, str, bool]:
        return with_count(name, count), query_params.changed("tasks", kind=kind), kind == current

    choices = [
        choice(task_badges.KINDS[kind][0], count, kind)
        for kind, count in found.kinds.items()
        if count or kind == current
    ]
    return switch("Kind of task", [choice("All", sum(found.kinds.values()), None), *choices])


def _footnotes(run: Run, found: TaskMap, kind: TaskKind | None) -> Node:
    general = "Early and late are the first and last third of the steps that sampled a task."
    href = links.episodes(run.id, f"split={found.split}", "task=null")
    left_out = link(href, f"{counted(found.without_task, 'episode')} with no task")
    return (
        task_badges.KINDS[kind][2] if kind else general if found.recurring else None,
        (" Left out: ", left_out, ".") if found.without_task else None,
    )


def _legend(run: Run, found: TaskMap) -> Node:
    if run.min_reward is None or not found.spans:
        return None
    scale = badges.strip([0, 1, 2, 3, 4], badges.Scale(0, 4))
    scale.attributes = {"aria-hidden": "true"}
    ends = (run.min_reward, run.max_reward)
    low, high = (format_logged(end, ends) for end in ends)
    return el("span.muted", "Mean reward"), low, scale, high


def _map(run: Run, found: TaskMap) -> Node:
    if not found.rows:
        why = "This page is past the end." if found.total else "No task matches."
        return empty(
            why,
            link(query_params.changed("tasks", kind=None, search=None), "All tasks", kind="button"),
        )

    def name(row: TaskSummary) -> Node:
        href = links.task(run.id, row.task, found.split, query_params.text("solved_above"))
        return lead(href, task_title(row.task_text, row.task, "Unnamed task"))

    def solved(row: TaskSummary, tally: Tally | None) -> Node:
        return task_badges.solved_link(run.id, found.split, row.task, tally)

    def episodes(row: TaskSummary) -> Node:
        href = links.episodes(run.id, f"split={found.split}", f"task={row.task}")
        return link(href, f"{row.episodes:,}")

    columns: list[Column[TaskSummary]] = [Column("Task", name, "wide")]
    if found.spans:
        first, last = found.spans[0].first_step, found.spans[-1].last_step
        title = f"Steps {first:,} to {last:,}" if first < last else f"Step {first:,}"
        columns.append(Column(title, lambda row: _cells(run, found, row), "word.map"))
    if found.recurring:
        columns += [
            Column("Progress", lambda row: task_badges.kind_badge(row.kind), "word"),
            Column("Solved early", lambda row: solved(row, row.early)),
            Column("Solved late", lambda row: solved(row, row.late), sort="change"),
        ]
    else:
        columns.append(Column("Solved", lambda row: percent(row.solved_rate), sort="solved_rate"))
    columns += [
        Column("Mean reward", lambda row: badges.number(row.mean_reward), sort="mean_reward"),
        Column("Episodes", episodes, sort="episodes"),
    ]
    return table(columns, found.rows, sorts="tasks")


def _cells(run: Run, found: TaskMap, row: TaskSummary) -> Element:
    scale = badges.Scale.over(run.min_reward, run.max_reward)
    starts = [span.first_step for span in found.spans]

    def cell(one: Tally, step: int) -> Element:
        solved = f", {one.solved:,} of {one.judged:,} solved" if one.judged else ""
        label = (
            f"{task_badges.step_label(one)}: mean reward {format_number(one.mean_reward)}{solved}"
        )
        level = "" if one.mean_reward is None else scale.style(one.mean_reward)
        return link(
            links.in_steps(run.id, found.split, step, one.last_step, f"task={row.task}"),
            kind="scaled" if level else "unscored",
            style=f"grid-column: {bisect_right(starts, step)}; {level}",
            title=label,
            aria_label=label,
            # Keyboard users reach these steps through the task's page.
            tabindex="-1",
        )

    cells = (cell(one, one.first_step) for one in row.cells if one.first_step is not None)
    return el("div.task-cells", cells, style=f"--spans: {len(starts)}")
