"""Lines and stacked shares over training steps."""

from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go

from rollscope_app.charts import style
from rollscope_app.formatting import format_number

PERCENT = {"tickformat": ".2~%", "hoverformat": ".1~%", "rangemode": "tozero"}

Point = tuple[float, float | None, str]
"""A step, its value, and the link that it opens."""
Share = tuple[float, int, int, str]
"""A step, a part, its whole, and the link that it opens."""

_MARKED_STEPS = 120


def line(name: str, points: Sequence[Point], place: int) -> go.Scatter:
    colour = style.series(place)
    return go.Scatter(
        x=[step for step, _, _ in points],
        y=[value for _, value, _ in points],
        customdata=[href for _, _, href in points],
        name=name,
        # Only a trace with markers can be clicked.
        mode="lines+markers",
        marker={"size": 5 if len(points) <= _MARKED_STEPS else 1, "color": colour},
        line={"width": 2, "color": colour, "dash": style.DASHES[place % len(style.DASHES)]},
        hovertemplate="Step %{x}: %{y}",
    )


def share_line(name: str, shares: Sequence[Share], place: int) -> go.Scatter:
    return line(name, [(step, None, href) for step, _, _, href in shares], place).update(
        _counted(shares)
    )


def share_bars(name: str, shares: Sequence[Share], colour: str, place: int) -> go.Bar:
    shape = style.PATTERNS[place % len(style.PATTERNS)]
    pattern = {"shape": shape, "solidity": 0.15, "size": 6, "fillmode": "overlay"}
    return go.Bar(
        x=[step for step, _, _, _ in shares],
        customdata=[href for _, _, _, href in shares],
        name=name,
        marker={"color": colour, "pattern": pattern, "line": {"width": 0}},
        **_counted(shares),
    )


def stacked(bars: list[go.Bar]) -> go.Figure:
    gap = 0.15 if len(bars[0].x) <= _MARKED_STEPS else 0
    return over_steps(bars, PERCENT, barmode="stack", bargap=gap, showlegend=True)


def over_steps(traces: list[Any], y: dict[str, Any] | None = None, **layout: Any) -> go.Figure:
    if "hoverformat" not in (y or {}):
        # No Plotly format rounds to three digits and also keeps a large value's integer digits.
        for trace in filter(lambda trace: trace.hovertemplate, traces):
            texts = [format_number(value) for value in trace.y]
            trace.update(hovertext=texts, hovertemplate="Step %{x}: %{hovertext}")
    figure = style.chart(traces, "Training step", y, **{"hovermode": "closest", **layout})
    steps = [step for trace in traces for step in trace.x]
    is_short = max(steps, default=0) - min(steps, default=0) < 8
    return figure.update_xaxes(dtick=1 if is_short else None, hoverformat="~f")


def _counted(shares: Sequence[Share]) -> dict[str, Any]:
    return {
        "y": [part / whole if whole else None for _, part, whole, _ in shares],
        "hovertext": [f"{part:,} of {whole:,}" for _, part, whole, _ in shares],
        "hovertemplate": "Step %{x}: %{y} (%{hovertext})",
    }
