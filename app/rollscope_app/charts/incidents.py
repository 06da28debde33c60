"""The steps of incidents, shaded on a chart over training steps."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

import plotly.graph_objects as go

from rollscope.findings import Findings
from rollscope_app.charts import style

_LINE_CHARS = 60


@dataclass(frozen=True)
class Shade:
    first: int
    last: int
    title: str
    is_warning: bool


def shades_of(found: Findings, run_name: str) -> list[Shade]:
    prefix = f"{run_name}: " if run_name else ""
    return [
        Shade(*one.steps, prefix + one.title, one.level != "info")
        for one in found.findings
        if one.kind == "incident" and one.steps
    ]


def shade(figure: go.Figure, shades: Sequence[Shade]) -> None:
    """Each is cut to the steps that the chart has, so that it never stretches the axis."""
    steps = [step for trace in figure.data for step in trace.x] if shades else []
    for one in shades if steps else ():
        first, last = max(one.first, min(steps)), min(one.last, max(steps))
        if first > last:
            continue
        colour = style.LOW if one.is_warning else style.NEUTRAL
        place = {"x0": first - 0.5, "x1": last + 0.5, "yref": "paper", "y0": 0, "y1": 1}
        figure.add_shape(
            type="rect", fillcolor=colour, opacity=0.16, line_width=0, layer="below", **place
        )
        lines = (style.label(line, _LINE_CHARS) for line in textwrap.wrap(one.title, _LINE_CHARS))
        top = {"x": (first + last) / 2, "yref": "paper", "y": 1, "yanchor": "top"}
        figure.add_annotation(
            text="⚑", hovertext="<br>".join(lines), font_color=colour, showarrow=False, **top
        )
