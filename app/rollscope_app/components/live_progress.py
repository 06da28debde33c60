"""Poll and draw work in progress, then rerun the page when it is done."""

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
    """The server scans only while it is polled, so leaving the page cancels a search."""

    pending = [first]

    @st.fragment(run_every=every)
    def poll() -> None:
        try:
            found = pending.pop() if pending else ask()
        except RollscopeError:
            st.rerun()  # The page repeats the request and shows the error.
        if is_done(found):
            st.rerun()
        draw(found)

    poll()
