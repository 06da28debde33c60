"""The reward above which an episode counts as solved."""

import math

import streamlit as st

from rollscope.errors import InvalidRequestError
from rollscope_app import query_params


def bar_in_address() -> float | None:
    text = query_params.text("solved_above")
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
        query_params.change(solved_above="" if chosen is None else repr(chosen))

    # `address.bound` would take a bar of 0 for none.
    st.session_state["solved_above"] = bar_in_address()
    st.number_input(
        "Solved above",
        value=None,
        format="%g",
        placeholder="Solved above reward…",
        label_visibility="collapsed",
        width=230,
        key="solved_above",
        on_change=keep,
    )
