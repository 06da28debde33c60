"""The reward above which an episode counts as solved."""

import math

import streamlit as st

from rollscope.errors import InvalidRequestError
from rollscope_app import query_params


def threshold_in_url() -> float | None:
    text = query_params.text("solved_above")
    try:
        threshold = float(text) if text else None
    except ValueError:
        threshold = math.nan
    if threshold is not None and not math.isfinite(threshold):
        raise InvalidRequestError(f"solved_above should be a number, and {text!r} is not.")
    return threshold


def threshold_box() -> None:
    def keep() -> None:
        chosen = st.session_state["solved_above"]
        query_params.change(solved_above="" if chosen is None else repr(chosen))

    # `query_params.bound` would treat a threshold of 0 as unset.
    st.session_state["solved_above"] = threshold_in_url()
    st.number_input(
        "Solved above",
        value=None,
        format="%g",
        placeholder="Solved if reward is above…",
        label_visibility="collapsed",
        width=270,
        key="solved_above",
        on_change=keep,
    )
