"""What the pages about tasks share: kinds, counts of solved episodes, and the rule for solved."""

import math
from typing import Literal

import streamlit as st

from rollscope.errors import InvalidRequestError
from rollscope.model import Split
from rollscope.tasks import Span, Standing, Tally, TaskKind
from rollscope_app import address, links
from rollscope_app.markup import Element, Node, el, link
from rollscope_app.parts.frame import switch
from rollscope_app.words import MISSING

KINDS: dict[TaskKind, tuple[str, Literal["", ".high", ".low"], str]] = {
    "learned": ("↗ Learned", ".high", "Solved more often late than early, beyond chance."),
    "regressed": ("↘ Regressed", ".low", "Solved less often late than early, beyond chance."),
    "unstable": ("Unstable", "", "Solved at times, with no change both large and beyond chance."),
    "never_solved": ("Never solved", ".low", "No episode solved it."),
    "always_solved": ("Always solved", ".high", "Every judged episode solved it."),
    "seen_once": ("Seen once", "", "Judged at fewer than two training steps, so it has no trend."),
    "unscored": ("Unscored", "", "None of its episodes can be judged."),
}


def kind_badge(kind: TaskKind) -> Element:
    words, tone, meaning = KINDS[kind]
    return el(f"span.badge{tone}", words, title=meaning)


def step_words(steps: Span | Tally | Standing) -> str:
    if steps.first_step is None:
        return "No training step"
    if steps.first_step == steps.last_step:
        return f"Step {steps.first_step:,}"
    return f"Steps {steps.first_step:,}–{steps.last_step:,}"


def solved_link(run_id: str, split: Split, task: str, tally: Tally | None) -> Node:
    if tally is None or not tally.judged:
        return el("span.muted", MISSING)
    href = links.in_steps(run_id, split, tally.first_step, tally.last_step, f"task={task}")
    return link(href, f"{tally.solved:,} of {tally.judged:,}", title=step_words(tally))


def split_in_address() -> Split | None:
    named: dict[str, Split] = {"train": "train", "eval": "eval"}
    return named.get(address.text("split"))


def split_switch(at: str, splits: list[Split], current: Split) -> Element | None:
    choices = [(one.capitalize(), address.changed(at, split=one), one == current) for one in splits]
    return switch("Split", choices) if len(splits) > 1 else None


def bar_in_address() -> float | None:
    text = address.text("solved_above")
    try:
        bar = float(text) if text else None
    except ValueError:
        bar = math.nan
    if bar is not None and not math.isfinite(bar):
        raise InvalidRequestError(f"solved_above should be a number, and {text!r} is not.")
    return bar


def bar_box() -> None:
    def keep() -> None:
        chosen = st.session_state["solved_above"]
        address.change(solved_above="" if chosen is None else repr(chosen))

    # `address.bound` would take a bar of 0 for none.
    st.session_state["solved_above"] = bar_in_address()
    st.number_input(
        "Solved above",
        value=None,
        format="%g",
        placeholder="Solved above reward…",
        label_visibility="collapsed",
        width=210,
        key="solved_above",
        on_change=keep,
    )
