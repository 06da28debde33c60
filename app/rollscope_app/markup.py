"""Pages as trees of elements, in which every string is text.

`st.markdown` and the labels of most Streamlit elements rewrite what they are given and fetch its
images. So nothing that a user wrote goes through them: it goes through `show`.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import TypeAlias

import streamlit as st
from msgspec import Struct
from streamlit.components.v2.types import ComponentRenderer

from rollscope import wire
from rollscope_app.static_files import ASSETS, FOLDER


class Element(Struct, array_like=True):
    tag: str
    """With its classes: `span.badge.good`."""
    attributes: dict[str, object]
    children: list["Element | str"]


Node: TypeAlias = "Element | str | Iterable[Node] | None"


def el(tag: str, *children: Node, **attributes: object) -> Element:
    """`aria_label` becomes `aria-label`. Attributes that are None or False are left out."""
    named = {name.replace("_", "-"): value for name, value in attributes.items()}
    return Element(tag, named, list(_flatten(children)))


def link(href: str, *children: Node, kind: str = "", **attributes: object) -> Element:
    return el(f"a.{kind}" if kind else "a", *children, href=href, **attributes)


def view(module: str, **data: object) -> Element:
    """Something interactive, which `assets/views/<module>.js` draws from the data."""
    return Element("view", {"module": module, "data": data}, [])


def show(key: str, *nodes: Node) -> None:
    """Put the nodes on the page. The key tells this block from the page's others."""
    content = wire.encode(el("div.block", *nodes)).decode()
    _component()(key=f"block_{key}", data={"assets": ASSETS, "content": content})


@cache
def _component() -> ComponentRenderer:
    script = (FOLDER / "loader.js").read_text(encoding="utf-8")
    return st.components.v2.component("rollscope", js=script, isolate_styles=False)


def _flatten(nodes: Iterable[Node]) -> Iterator[Element | str]:
    for node in nodes:
        if isinstance(node, Element | str):
            yield node
        elif node is not None:
            yield from _flatten(node)
