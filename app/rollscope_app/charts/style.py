"""What every chart shares. The colours are safe for colour-blind readers, on light and dark."""

from html import escape
from typing import Any

import plotly.graph_objects as go

from rollscope.wire import printable

HIGH, LOW, NEUTRAL, ACCENT = "#3585dd", "#e58429", "#9aa1b1", "#7767ee"
REWARD_SCALE = ((0, LOW), (0.5, NEUTRAL), (1, HIGH))
SERIES = (HIGH, LOW, "#1fa187", "#cc79a7", ACCENT, "#b8a620", "#56b4e9", "#d55e00")
DASHES = ("solid", "dash", "dot", "dashdot")
PATTERNS = ("", "/", ".", "x", "-")

OUTCOME_COLOURS = {
    "completed": "#b9bfcc",
    "truncated": LOW,
    "error": "#cc79a7",
    "unfinished": ACCENT,
    "unknown": "#7b8294",
}
SIGNAL_COLOURS = {"all_wrong": LOW, "all_right": HIGH, "tied": NEUTRAL}


def series(place: int) -> str:
    return SERIES[place % len(SERIES)]


def label(text: str, limit: int = 40) -> str:
    """Plotly reads tags and entities in labels."""
    short = text if len(text) <= limit else text[: limit - 1] + "…"
    return escape(printable(short), quote=False).replace("%{", "%&#123;")


def chart(traces: list[Any], x: str, y: dict[str, Any] | None = None, **layout: Any) -> go.Figure:
    figure = go.Figure(traces)
    figure.update_layout(
        height=250,
        margin={"l": 0, "r": 8, "t": 26, "b": 0},
        xaxis={"title": {"text": x, "standoff": 6}, "fixedrange": True, "zeroline": False},
        yaxis={"fixedrange": True, **(y or {})},
        legend={"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "traceorder": "normal"},
        hoverlabel={"namelength": -1},
        dragmode=False,
    )
    return figure.update_layout(**layout)
