"""Showing work that is under way, and the whole page again once it is over."""

from collections.abc import Callable
from typing import TypeVar

import streamlit as st

from rollscope.errors import RollscopeError

T = TypeVar("T")


def show_until_done(
    first: T,
    ask: Callable[[], T],
    is_done: Callable[[T], bool],
    draw: Callable[[T], None],
    every: float,
) -> None:
    """The server scans only while it is asked, so leaving the page cancels a search."""

    in_hand = [first]

    @st.fragment(run_every=every)
    def look() -> None:
        try:
            found = in_hand.pop() if in_hand else ask()
        except RollscopeError:
            st.rerun()  # The page asks again, and explains.
        if is_done(found):
            st.rerun()
        draw(found)

    look()
