"""Charts in cards, where a click on a point opens its episodes or groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import plotly.graph_objects as go
import streamlit as st

from rollscope_app import query_params
from rollscope_app.markup import Node, el, show


@dataclass(frozen=True)
class Card:
    title: str
    detail: str
    figure: go.Figure
    controls: Node = None


def card_grid(cards: Sequence[Card]) -> None:
    """Two to a row. With an odd number, the last row has three."""
    while cards:
        count = 2 if len(cards) > 3 else len(cards)
        row, cards = cards[:count], cards[count:]
        for column, card in zip(st.columns(count), row, strict=True):
            with column:
                chart_card(card)


def chart_card(card: Card) -> None:
    key = card.title.lower().replace(" ", "_")
    title = el("div.card-title", el("h2", card.title), el("span.muted", card.detail), card.controls)
    with st.container(border=True, gap=None):
        show(f"title_{key}", title)
        st.plotly_chart(
            card.figure,
            key=f"chart_{key}",
            on_select=partial(_open, f"chart_{key}"),
            selection_mode="points",
            config={"displayModeBar": False},
        )


def _open(key: str) -> None:
    for point in st.session_state[key]["selection"]["points"][:1]:
        if href := point.get("customdata"):
            query_params.go(href if isinstance(href, str) else href[0])
