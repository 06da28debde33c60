"""Marks on a chart over training steps, where a job went back and wrote its steps anew."""

from collections.abc import Sequence

import plotly.graph_objects as go

from rollscope_app.charts import style

_RULE = "Inferred: its superseded episodes are over half as many as its current ones."


def within(restarts: Sequence[int], steps: Sequence[int]) -> list[int]:
    """Keep those that a chart of these steps has room for."""
    return [step for step in restarts if steps and min(steps) <= step <= max(steps)]


def mark(figure: go.Figure, restarts: Sequence[int]) -> None:
    """Draw each line just before its step, so that it hides no point or bar."""
    lines = [
        {
            "type": "line",
            "x0": step - 0.5,
            "x1": step - 0.5,
            "yref": "paper",
            "y0": 0,
            "y1": 1,
            "line": {"color": style.NEUTRAL, "width": 1.5, "dash": "dot"},
        }
        for step in restarts
    ]
    signs = [
        {
            "text": "↺",
            "hovertext": f"Restart at step {step:,}<br>{_RULE}",
            "x": step - 0.5,
            "yref": "paper",
            "y": 1,
            "xanchor": "left",
            "yanchor": "top",
            "showarrow": False,
        }
        for step in restarts
    ]
    figure.update_layout(shapes=lines, annotations=signs)
