"""The upload form, and the report of an import."""

from functools import partial

import streamlit as st

from rollscope.client import Client
from rollscope.errors import RollscopeError
from rollscope.imports import Import
from rollscope.text import counted
from rollscope_app import current_user, links, query_params
from rollscope_app.components import import_report
from rollscope_app.components.layout import heading, notice
from rollscope_app.components.live_progress import show_until_done
from rollscope_app.components.top_bar import top_bar
from rollscope_app.markup import link, show, view


def page(api: Client) -> None:
    top_bar("Import")
    current_user.require("editor")
    if import_id := query_params.text("id"):
        _report(api, api.get_import(import_id))
        return
    runs = api.runs()
    chosen = next((run.name for run in runs if run.id == query_params.text("run")), "")
    form = view("upload", runs=[run.name for run in runs], run=chosen, formats=api.formats())
    detail = "Upload files, folders or archives unchanged. Duplicate episodes are skipped."
    show("upload", heading("Import episodes", detail=detail), form)
    show("history", import_report.history(api.imports()))


def _report(api: Client, job: Import) -> None:
    is_there = job.run_id and job.status != "undone"
    show(
        "heading",
        heading(
            f"Import into {job.run}",
            link(links.importing(run_id=job.run_id), "Import more", kind="button"),
            link(links.overview(job.run_id or ""), "Open the run", kind="button.primary")
            if is_there
            else None,
            detail=job.source,
        ),
    )
    if job.status in ("queued", "running"):
        # A queued import can be undone only while an error blocks it, so redraw on that too.
        def has_changed(now: Import) -> bool:
            return not now.is_active or _is_blocked(now) != _is_blocked(job)

        show_until_done(job, partial(api.get_import, job.id), has_changed, _progress, 0.5)
    else:
        show("report", st.session_state.pop("undone", None), import_report.report(job))
    if _is_blocked(job) or (is_there and job.status not in ("queued", "running")):
        with st.popover("Undo this import", icon=":material/undo:"):
            st.caption("Removes the episodes that no other import supplied, with their notes.")
            st.button("Remove them", type="primary", on_click=_undo, args=(api, job.id))


def _progress(job: Import) -> None:
    show("progress", import_report.progress(job))


def _is_blocked(job: Import) -> bool:
    return job.status == "queued" and bool(job.report.error)


def _undo(api: Client, import_id: str) -> None:
    try:
        undone = api.undo_import(import_id)
    except RollscopeError as error:
        st.session_state["undone"] = notice(str(error), kind="bad")
        return
    kept = f" Kept {undone.kept:,} that another import supplied too." if undone.kept else ""
    gone = " That left the run empty, so it was deleted." if undone.run_deleted else ""
    words = f"Removed {counted(undone.removed, 'episode')}.{kept}{gone}"
    st.session_state["undone"] = notice(words, kind="good")
