"""What surrounds and structures a page: the top bar, headings, figures and messages."""

from collections.abc import Iterable
from typing import Literal

import streamlit as st

from rollscope.runs import Run
from rollscope.wire import printable
from rollscope_app import links, reader
from rollscope_app.markup import Element, Node, el, link, show, view
from rollscope_app.static import ASSETS

_LIVE_EPISODES = 100_000
_DRAWN = "top_bar_drawn"
_OF_MANY_EPISODES = ("Overview", "Episodes", "Groups", "Group", "Tasks", "Behaviours")


def begin_page() -> None:
    st.session_state[_DRAWN] = False


def top_bar(
    title: str,
    run: Run | None = None,
    tab: str = "",
    *,
    if_missing: bool = False,
    runs: list[Run] | None = None,
) -> None:
    if if_missing and st.session_state.get(_DRAWN):
        return
    st.session_state[_DRAWN] = True
    names = (title, run.name if run else "", "Rollscope")
    st.set_page_config(printable(" · ".join(filter(None, names))))
    tabs = _tabs_of(run) if run else _tabs_of_server()
    current = tab or title

    def tab_link(name: str, href: str) -> Element:
        return link(href, name, kind="tab", aria_current="page" if name == current else None)

    logo = el("img", src=f"{ASSETS}/logo.svg", alt="")
    show(
        "bar",
        el(
            "nav.bar",
            member_link(links.RUNS, logo, "Rollscope", kind="brand"),
            link(links.overview(run.id), run.name, kind="run-name") if run else None,
            (tab_link(name, href) for name, href in tabs.items()),
            el("span.grow"),
            tab_link("Import", links.importing()) if reader.is_a("editor") else None,
            _account(),
        ),
    )
    # A block of its own, since a block appears only when its views have loaded.
    if arrivals := _arrivals(title, run, runs):
        show("arrivals", arrivals)


def _arrivals(title: str, run: Run | None, runs: list[Run] | None) -> Node:
    """On the pages that new episodes put out of date."""
    shown = [run] if run and title in _OF_MANY_EPISODES else runs
    if shown is None or not reader.is_a("viewer"):
        return None
    seen = {one.id: (one.arrived, one.version) for one in shown}
    # Curves have no place to lose. But redrawing a large run's every few seconds would be felt.
    is_live = title == "Overview" and run is not None and run.episodes <= _LIVE_EPISODES
    return view("arrivals", run=run and run.id, seen=seen, live=is_live)


def sign_in(kind: str) -> Element:
    return el(f"button.{kind}", "Sign in", type="button", data_sign_in=True)


def member_link(href: str, *children: Node, kind: str = "") -> Element:
    """Plain words for a guest, who could not open it."""
    if reader.is_a("viewer"):
        return link(href, children, kind=kind)
    return el(f"span.{kind}" if kind else "span", children)


def _account() -> Node:
    caller = reader.caller()
    if not caller.signs_in:
        return None
    if caller.role == "guest":
        return el("span.muted", "Shared with you, read-only"), sign_in("tab")
    leave = el("form", el("button.tab", "Sign out"), method="post", action="sign-out")
    return el("span.account", caller.name, title=caller.role), leave


def _tabs_of_server() -> dict[str, str]:
    tabs = {"Runs": links.RUNS} if reader.is_a("viewer") else {}
    if reader.caller().signs_in and reader.is_a("editor"):
        tabs["Settings"] = links.settings(None)
    return tabs


def _tabs_of(run: Run) -> dict[str, str]:
    tabs = {"Overview": links.overview(run.id), "Episodes": links.episodes(run.id)}
    if run.groups:
        tabs["Groups"] = links.groups(run.id)
    if run.has_tasks:
        tabs["Tasks"] = links.tasks(run.id)
    if run.has_policy_text:
        tabs["Behaviours"] = links.behaviours(run.id)
    tabs["Notes"] = links.notes(run.id)
    return tabs | ({"Settings": links.settings(run.id)} if reader.is_a("editor") else {})


def heading(title: Node, *actions: Node, detail: Node = None) -> Element:
    words = el("div.grow", el("h1", title), el("p.muted", detail) if detail else None)
    return el("header.heading", words, actions)


def tile(label: str, value: Node, detail: Node = None, href: str | None = None) -> Element:
    content = (el("span.label", label), el("strong", value), el("span.muted", detail))
    return link(href, content, kind="tile") if href else el("div.tile", content)


def switch(label: str, choices: Iterable[tuple[Node, str, bool]]) -> Element:
    """Links of which one is the current view. A choice is (words, address, is current)."""
    items = (
        link(href, words, aria_current="true" if current else None)
        for words, href, current in choices
    )
    return el("nav.switch", items, aria_label=label)


def with_count(words: str, count: int) -> Node:
    """For a choice of a switch."""
    return words, " ", el("span.muted", f"{count:,}")


def facts(pairs: Iterable[tuple[Node, Node]]) -> Element:
    return el("dl.facts", (el("div", el("dt", name), el("dd", value)) for name, value in pairs))


def notice(*words: Node, kind: Literal["info", "good", "bad"] = "info") -> Element:
    return el(f"div.notice.{kind}", words, role="alert" if kind == "bad" else "status")


def empty(message: str, *next_steps: Node) -> Element:
    return el("div.empty", el("p", message), next_steps)


def copy_link(permanent: str) -> Element | None:
    if not reader.is_a("viewer"):
        return None
    base = reader.caller().public_url
    target = f"{base}/{permanent}" if base else permanent
    return el("button.button", "Copy link", type="button", data_copy=target)


def share(target: str) -> Element | None:
    """For an episode or a group."""
    can_share = reader.caller().signs_in and reader.is_a("editor")
    return view("share", target=target) if can_share else None
