"""Lines and stacked shares over training steps. A chart's card smooths or pools them."""

from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go

from rollscope_app.charts import style
from rollscope_app.formatting import format_number

PERCENT = {"tickformat": ".2~%", "hoverformat": ".1~%", "rangemode": "tozero"}
RAW_ONLY = "raw_only"
"""The `meta` of a trace that is left out when its chart is smoothed."""

Point = tuple[float, float | None, str | None]
"""A step, its value, and the link that it opens, if any."""
Share = tuple[float, int, int, str]
"""A step, a part, its whole, and the link that it opens."""

_MARKED_STEPS = 120


def line(
    name: str,
    points: Sequence[Point],
    place: int,
    weights: Sequence[int] | None = None,
    href: str | None = None,
) -> go.Scatter:
    """`weights` count what each value is the mean of. If all are 0, it is never smoothed.

    A point with no link of its own opens `href`, narrowed to its step.
    """
    colour = style.series(place)
    hrefs = [own or "" for _, _, own in points]
    return go.Scatter(
        x=[step for step, _, _ in points],
        y=[value for _, value, _ in points],
        customdata=hrefs if any(hrefs) else None,
        meta={"weights": weights and list(weights), "href": href},
        name=name,
        # Only a trace with markers can be clicked.
        mode="lines+markers",
        marker={"size": 5 if len(points) <= _MARKED_STEPS else 1, "color": colour},
        line={"width": 2, "color": colour, "dash": style.DASHES[place % len(style.DASHES)]},
        hovertemplate="Step %{x}: %{y}",
    )


def share_line(name: str, shares: Sequence[Share], place: int) -> go.Scatter:
    parts, wholes = [one[1] for one in shares], [one[2] for one in shares]
    points = [(step, None, href) for step, _, _, href in shares]
    return line(name, points, place, wholes).update(counted_shares(parts, wholes))


def share_bars(name: str, shares: Sequence[Share], colour: str, place: int) -> go.Bar:
    shape = style.PATTERNS[place % len(style.PATTERNS)]
    pattern = {"shape": shape, "solidity": 0.15, "size": 6, "fillmode": "overlay"}
    parts, wholes = [one[1] for one in shares], [one[2] for one in shares]
    return go.Bar(
        x=[step for step, _, _, _ in shares],
        customdata=[href for _, _, _, href in shares],
        meta={"parts": parts, "wholes": wholes},
        name=name,
        marker={"color": colour, "pattern": pattern, "line": {"width": 0}},
        **counted_shares(parts, wholes),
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
    layout = {"hovermode": "closest", "meta": {"over_steps": True}, **layout}
    figure = style.chart(traces, "Training step", y, **layout)
    steps = [step for trace in traces for step in trace.x]
    is_short = max(steps, default=0) - min(steps, default=0) < 8
    return figure.update_xaxes(dtick=1 if is_short else None, hoverformat="~f")


def is_over_steps(figure: go.Figure) -> bool:
    return "over_steps" in (figure.layout.meta or {})


def details_of(trace: Any) -> dict[str, Any]:
    """Return what `line` or `share_bars` recorded beside a trace's values."""
    return trace.meta if isinstance(trace.meta, dict) else {}


def counted_shares(parts: Sequence[int], wholes: Sequence[int]) -> dict[str, Any]:
    pairs = list(zip(parts, wholes, strict=True))
    return {
        "y": [part / whole if whole else None for part, whole in pairs],
        "hovertext": [f"{part:,} of {whole:,}" for part, whole in pairs],
        "hovertemplate": "Step %{x}: %{y} (%{hovertext})",
    }
