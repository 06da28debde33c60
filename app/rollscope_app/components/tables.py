"""Tables whose rows open what they stand for, with sorting and paging as links."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from rollscope_app import query_params
from rollscope_app.markup import Element, Node, el, link

T = TypeVar("T")

PAGE_SIZE = 50


@dataclass(frozen=True)
class Column(Generic[T]):
    title: str
    cell: Callable[[T], Node]
    kind: str = "number"
    """`number`, `word`, or `wide` for the one that takes the remaining room."""
    sort: str | None = None
    """The field that a click on the title sorts by."""


def table(columns: Sequence[Column[T]], rows: Iterable[T], *, sorts: str = "") -> Element:
    """A click on a row follows its first link. `sorts` names the page, if titles sort it."""
    titles = (_title(column, sorts) for column in columns)
    body = (el("tr", (el(f"td.{c.kind}", c.cell(row)) for c in columns)) for row in rows)
    return el("div.table", el("table", el("thead", el("tr", titles)), el("tbody", body)))


def lead(href: str, title: str, detail: Node = None) -> Node:
    """The main cell of a row."""
    return link(href, title, kind="lead"), el("div.detail", detail) if detail else None


def page_offset() -> int:
    return (max(query_params.whole_number("page", 1), 1) - 1) * PAGE_SIZE


def pager(at: str, total: int) -> Element | None:
    page, last = page_offset() // PAGE_SIZE + 1, max(-(-total // PAGE_SIZE), 1)
    if page == last == 1:
        return None

    def step(words: str, target: int) -> Element:
        if target == page or not 1 <= target <= last:
            return el("span.button", words, aria_disabled="true")
        return link(query_params.changed(at, page=target), words, kind="button")

    return el(
        "nav.pager",
        step("First", 1),
        step("Previous", min(page - 1, last)),
        el("span.muted", f"Page {page:,} of {last:,}"),
        step("Next", page + 1),
        step("Last", last),
        aria_label="Pages",
    )


def _title(column: Column[T], at: str) -> Element:
    if not (at and column.sort):
        return el(f"th.{column.kind}", column.title, scope="col")
    orders = {column.sort: "ascending", f"-{column.sort}": "descending"}
    order = orders.get(query_params.text("sort"))
    target = column.sort if order == "descending" else f"-{column.sort}"
    title = link(query_params.changed(at, sort=target), column.title)
    return el(f"th.{column.kind}", title, scope="col", aria_sort=order)
