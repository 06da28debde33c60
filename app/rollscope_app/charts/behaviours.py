"""A behaviour over the training steps."""

from collections.abc import Callable

import plotly.graph_objects as go

from rollscope.behaviours import Behaviour
from rollscope_app.charts import style


def rate(found: Behaviour, episodes_at: Callable[[str], str]) -> go.Figure:
    """`episodes_at` gives the link to the matches that meet a condition."""
    steps = found.steps

    def line(name: str, counts: list[tuple[int, int]], colour: str, dash: str) -> go.Scatter:
        return go.Scatter(
            x=[step.train_step for step in steps],
            y=[part / whole if whole else None for part, whole in counts],
            hovertext=[f"{part:,} of {whole:,}" for part, whole in counts],
            customdata=[episodes_at(f"train_step={step.train_step}") for step in steps],
            name=name,
            mode="lines+markers",
            marker={"size": 5 if len(steps) <= 120 else 1},
            line={"width": 2, "color": colour, "dash": dash},
            hovertemplate="Step %{x}: %{y} (%{hovertext})",
        )

    lines = [
        line("Episodes that match", [(s.matches, s.episodes) for s in steps], style.ACCENT, "solid")
    ]
    if found.all_match_groups:
        counts = [(step.all_match_groups, step.groups) for step in steps]
        lines.append(line("Groups in which all match", counts, style.NEUTRAL, "dash"))
    y = {"tickformat": ".2~%", "rangemode": "tozero"}
    return style.chart(lines, "Training step", y, hovermode="x", showlegend=True)
