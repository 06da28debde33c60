"""A run's episodes: searched, filtered, sorted and paged."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import streamlit as st

from rollscope import wire
from rollscope.client import Client
from rollscope.episodes import EpisodePage, EpisodeQuery, Field
from rollscope.errors import InvalidRequestError
from rollscope.fields import list_columns
from rollscope.runs import Run
from rollscope.text import counted
from rollscope_app import links, query_params
from rollscope_app.components import badges, export_button, filters, search_box, superseded
from rollscope_app.components.episode_table import episode_columns, episode_lead
from rollscope_app.components.layout import empty, notice
from rollscope_app.components.live_progress import show_until_done
from rollscope_app.components.tables import PAGE_SIZE, Column, page_offset, pager, table
from rollscope_app.components.top_bar import top_bar
from rollscope_app.markup import Node, el, link, show

_NOT_COLUMNS = ("task", "group")
"""The first column already shows the task, and a group's id tells a reader nothing."""
_CHUNKS = ("metrics.fact_captured_at_chunk", "metrics.fact_lost_at_chunk")


def page(api: Client) -> None:
    run = api.run(query_params.required("run"))
    top_bar("Episodes", run)
    fields = api.fields(run.id)
    query = _query()
    findings = filters.findings_of(api, run)
    _controls(run, fields, findings)
    ask = partial(api.episodes, run.id, replace(query, seconds=search_box.SCAN_SECONDS))
    try:
        found = ask()
    except InvalidRequestError as error:
        chips = el("div.summary", filters.chips("episodes", query.where, fields, {}, findings))
        show("episodes", chips, notice(str(error), kind="bad"))
        return
    if found.unsearched:
        draw = partial(_searching, run, query, fields)
        show_until_done(found, ask, lambda one: not one.unsearched, draw, search_box.PAUSE_SECONDS)
        return
    if _lists_superseded(query):
        fields = [field for field in fields if field.name != "advantage"]
    tasks = {one.task: one.task_text for one in found.episodes if one.task and one.task_text}
    show(
        "episodes",
        el(
            "div.summary",
            _count(found, run, query),
            filters.chips("episodes", query.where, fields, tasks, findings),
            _track(run, query),
            export_button.of_episodes(run, query) if found.total else None,
        ),
        superseded.list_notice() if found.total and _lists_superseded(query) else None,
        el("div", _list(found, run, fields), data_list=wire.encode(query).decode()),
        pager("episodes", found.total),
    )


def _searching(run: Run, query: EpisodeQuery, fields: Sequence[Field], found: EpisodePage) -> None:
    done, cancel = max(run.episodes - found.unsearched, 0), links.episodes(run.id, *query.where)
    hits = _list(found, run, fields) if found.episodes else None
    search_box.show_progress(found.total, done, run.episodes, cancel, hits)


def _query() -> EpisodeQuery:
    query = search_box.query_in_url("all")
    return EpisodeQuery(
        where=query_params.texts("where"),
        search=query.text,
        regex=query.regex,
        match_case=query.match_case,
        within=query.within,
        sort=query_params.text("sort") or None,
        offset=page_offset(),
        limit=PAGE_SIZE,
    )


def _controls(run: Run, fields: Sequence[Field], findings: filters.Findings) -> None:
    has_prompts = run.has_tasks and all(field.name != "frames" for field in fields)
    # These two always have a value, even where it is the same for all.
    fields = [one for one in fields if one.name not in ("split", "outcome") or one.choices[1:]]
    with st.container(horizontal=True, vertical_alignment="center"):
        if run.has_policy_text or has_prompts or query_params.text("search"):
            search_box.controls("Search", "Search the text", "all")
        filters.filter_button(fields, findings)
        filters.sort_box(fields)


def _lists_superseded(query: EpisodeQuery) -> bool:
    return any(map(superseded.is_filter, query.where))


def _count(found: EpisodePage, run: Run, query: EpisodeQuery) -> Node:
    if _lists_superseded(query):
        return el("strong", counted(found.total, "superseded episode"))
    if not (query.where or query.search):
        return el("strong", counted(found.total, "episode"))
    return el("strong", f"{found.total:,} of {counted(run.episodes, 'episode')}")


def _track(run: Run, query: EpisodeQuery) -> Node:
    tracked = search_box.query_in_url("all")
    return (
        link(links.behaviours(run.id, tracked), "Track this search over training")
        if query.search and not _lists_superseded(query)
        else None
    )


def _list(found: EpisodePage, run: Run, fields: Sequence[Field]) -> Node:
    if not found.episodes:
        words = "This page is past the end." if found.total else "No episode matches."
        return empty(words, link(links.episodes(run.id), "Show all episodes", kind="button"))
    scale = badges.Scale.over(run.min_reward, run.max_reward)
    columns = [
        Column("Episode", episode_lead, "wide"),
        *episode_columns(_column_fields(fields), found.episodes, scale),
    ]
    return table(columns, found.episodes, sorts="episodes")


def _column_fields(fields: Sequence[Field]) -> list[Field]:
    used = filters.fields_used()
    if any(name.removeprefix("metrics.").startswith("fact_") for name in used):
        # The chunks at which the answer was captured and lost say more than a column of ones.
        used = [name for name in used if not name.removeprefix("metrics.").startswith("fact_")]
        used += _CHUNKS
    known = [field for field in fields if field.choices != ["unknown"]]
    hidden = {
        *_NOT_COLUMNS,
        *(one.name for one in known if one.name == "split" and not one.choices[1:]),
    }
    if any(field.name == "outcome" for field in known):
        hidden.add("stop_reason")  # The outcome's column shows it.
    return [field for field in list_columns(known, used) if field.name not in hidden]
