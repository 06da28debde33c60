"""A run's name, estimator and imports; and the server's tokens and share links."""

from dataclasses import replace
from typing import Literal

import streamlit as st

from rollscope.client import Client
from rollscope.errors import RollscopeError
from rollscope.model import EstimatorKind
from rollscope.runs import Run, RunChange
from rollscope.text import counted
from rollscope.wire import printable
from rollscope_app import current_user, links, query_params
from rollscope_app.components import import_report
from rollscope_app.components.layout import notice
from rollscope_app.components.top_bar import top_bar
from rollscope_app.markup import Element, el, link, show, view

_KINDS: dict[EstimatorKind, str] = {
    "grpo": "GRPO",
    "dr_grpo": "Dr. GRPO",
    "rloo": "RLOO",
    "grpo_loo": "Leave-one-out GRPO",
    "max_rl": "MaxRL",
}
_DIVISORS: dict[Literal["sample", "population"], str] = {"sample": "n − 1", "population": "n"}
_TOKEN_METRICS = ("metrics.mean_log_prob", "metrics.mean_entropy", "metrics.memory_chunks")


def page(api: Client) -> None:
    run = api.run(query_params.text("run")) if query_params.text("run") else None
    top_bar("Settings", run)
    current_user.require("editor")
    if run:
        _run(api, run)
    if current_user.caller().signs_in:
        tokens = (
            view("tokens", me=current_user.caller().name) if current_user.is_a("admin") else None
        )
        show("team", tokens, view("shares"))
    elif not run:
        how = el("code", "rollscope serve --auth")
        show("team", notice("Sign-in is off on this server. ", how, " turns it on."))


def _run(api: Client, run: Run) -> None:
    show("result", st.session_state.pop("result", None))
    forms = (_name_form, _estimator) if run.groups else (_name_form,)
    for column, form in zip(st.columns(len(forms), border=True), forms, strict=True):
        with column:
            form(api, run)
    show("tokenizer", _tokenizer(api, run))
    more = link(links.importing(run_id=run.id), "Import more into this run")
    show("history", import_report.history(api.imports(run.id)), el("p", more))
    with st.popover("Delete this run", icon=":material/delete:"):
        st.caption(
            f"Removes {counted(run.episodes, 'episode')} permanently. Their links stop working."
        )
        if st.button("Delete permanently", type="primary"):
            api.delete_run(run.id)
            query_params.go(links.RUNS)


def _tokenizer(api: Client, run: Run) -> Element:
    """Collapse the form unless a metric shows that the run has tokens. Bare ids give none."""
    tokenizer = api.tokenizer(run.id)
    form = view("tokenizer", run=run.id, name=tokenizer and tokenizer.name)
    if tokenizer or any(field.name in _TOKEN_METRICS for field in api.fields(run.id)):
        return form
    return el("details", el("summary", "Tokenizer, for episodes that contain token ids"), form)


def _name_form(api: Client, run: Run) -> None:
    show("naming", el("h2", "Name"), el("p.muted", "Links keep working after a rename."))
    with st.form("names", border=False):
        name = st.text_input("Run name", printable(run.name))
        description = st.text_area("Description", printable(run.description), height=80)
        if st.form_submit_button("Save"):
            _save(api, run, RunChange(name=name, description=description))


def _estimator(api: Client, run: Run) -> None:
    now = run.estimator
    whose = " This is the trainer's default formula." if now == run.producer_estimator else ""
    show("formula", el("h2", "Advantage estimator"), el("p.muted", f"{run.formula}.{whose}"))
    kinds, divisors = list(_KINDS), list(_DIVISORS)
    kind = st.radio("Estimator", kinds, kinds.index(now.kind), _KINDS.__getitem__, horizontal=True)
    chosen = replace(now, kind=kind)
    if kind == "grpo":
        left, right = st.columns(2)
        std = left.selectbox(
            "Std divisor", divisors, divisors.index(now.std), _DIVISORS.__getitem__
        )
        epsilon = right.number_input("Epsilon", 0.0, 1.0, float(now.epsilon), 1e-6, format="%g")
        chosen = replace(chosen, std=std, epsilon=epsilon)
    with st.container(horizontal=True):
        if st.button("Use this estimator", disabled=chosen == now):
            _save(api, run, RunChange(estimator=chosen))
        if now != run.producer_estimator and st.button("Use the trainer's default"):
            _save(api, run, RunChange(estimator="producer"))


def _save(api: Client, run: Run, change: RunChange) -> None:
    try:
        api.change_run(run.id, change)
        st.session_state["result"] = notice("Saved.", kind="good")
    except RollscopeError as error:
        st.session_state["result"] = notice(str(error), kind="bad")
    st.rerun()
