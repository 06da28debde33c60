"""The upload form, and the report of an import."""

from functools import partial

import streamlit as st

from rollscope.client import Client
from rollscope.errors import InvalidRequestError, RollscopeError
from rollscope.imports import Import
from rollscope.text import counted
from rollscope_app import current_user, links, query_params
from rollscope_app.components import import_report, import_undo
from rollscope_app.components.layout import heading, notice
from rollscope_app.components.live_progress import show_until_done
from rollscope_app.components.top_bar import top_bar
from rollscope_app.markup import el, link, show, view


def page(api: Client) -> None:
    top_bar("Import")
    current_user.require("editor")
    if import_id := query_params.text("id"):
        job = api.get_import(import_id)
        if query_params.text("undo"):
            import_undo.confirmation(api, job, _round_to_undo())
        else:
            _report(api, job)
        return
    runs = api.runs()
    chosen = next((run.name for run in runs if run.id == query_params.text("run")), "")
    form = view("upload", runs=[run.name for run in runs], run=chosen, formats=api.formats())
    detail = (
        "Upload files, folders or archives unchanged. If the run already holds a file, only its "
        "new and changed records are stored."
    )
    show("upload", heading("Import episodes", detail=detail), form)
    show("history", import_report.history(api.imports()))


def _round_to_undo() -> int | None:
    number = query_params.whole_number("undo", 0)
    if not number and query_params.text("undo") != "all":
        raise InvalidRequestError("In this URL, undo must be all or the number of a round.")
    return number or None


def _report(api: Client, job: Import) -> None:
    is_there = job.run_id and job.status != "undone"
    is_reading = job.status in ("queued", "running")
    can_undo = _is_blocked(job) or (is_there and not is_reading)
    show(
        "heading",
        heading(
            f"Import into {job.run}",
            link(links.undoing(job.id), "Undo this import", kind="button") if can_undo else None,
            link(links.importing(run_id=job.run_id), "Import more", kind="button"),
            link(links.overview(job.run_id or ""), "Open the run", kind="button.primary")
            if is_there
            else None,
            detail=job.source,
        ),
    )
    if is_reading:
        # A queued import can be undone only while an error blocks it, so redraw on that too.
        def has_changed(now: Import) -> bool:
            return not now.is_active or _is_blocked(now) != _is_blocked(job)

        show_until_done(job, partial(api.get_import, job.id), has_changed, _progress, 0.5)
        return
    show("outcome", st.session_state.pop(import_undo.OUTCOME, None))
    if is_there and job.report.replaceable:
        _offer_replace(api, job)
    show("report", import_report.report(job))
    if is_there:
        show("rounds", import_report.rounds(job, api.rounds(job.id)))


def _offer_replace(api: Client, job: Import) -> None:
    count = job.report.replaceable
    words = (
        el("strong", f"Kept {counted(count, 'file')} beside an earlier one of the same name. "),
        "Both count now, which is right for two seeds. If this import is a correction, Replace "
        "supersedes the earlier episodes. Undoing the import restores them.",
    )
    left, right = st.container(border=True).columns([7, 1], vertical_alignment="center")
    with left:
        show("replace", el("p", words))
    right.button("Replace", on_click=_replace, args=(api, job), width="stretch")


def _progress(job: Import) -> None:
    show("progress", import_report.progress(job))


def _is_blocked(job: Import) -> bool:
    return job.status == "queued" and bool(job.report.error)


def _replace(api: Client, job: Import) -> None:
    try:
        count = api.replace_earlier(job.id).report.superseded - job.report.superseded
        outcome = notice(f"Superseded {counted(count, 'earlier episode')}.", kind="good")
    except RollscopeError as error:
        outcome = notice(str(error), kind="bad")
    st.session_state[import_undo.OUTCOME] = outcome
