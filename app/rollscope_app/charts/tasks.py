"""pass@k over training, one task's history, and several runs' curves on one chart."""

from collections.abc import Callable, Sequence
from typing import Any

import plotly.graph_objects as go

from rollscope.tasks import ComparedRun, CurvePoint, TaskDetail, TaskMap
from rollscope_app import links
from rollscope_app.charts import style

PERCENT = {"tickformat": ".0%", "hoverformat": ".1%", "rangemode": "tozero"}

_MARKED_STEPS = 120

_Point = tuple[float, float | None, str]


def pass_at_k(run_id: str, found: TaskMap) -> go.Figure:
    places = [(span.first_step + span.last_step) / 2 for span in found.spans]
    hrefs = [links.in_steps(run_id, found.split, s.first_step, s.last_step) for s in found.spans]
    lines = [
        _line(f"pass@{one.k}", list(zip(places, one.curve, hrefs, strict=True)), place)
        for place, one in enumerate(found.pass_at_k)
    ]
    return _over_steps(lines, PERCENT, showlegend=True, height=190)


def history(run_id: str, task: TaskDetail, *, solved: bool) -> go.Figure:
    points = [
        (
            one.first_step,
            (one.solved / one.judged if one.judged else None) if solved else one.mean_reward,
            links.in_steps(run_id, task.split, one.first_step, one.last_step, f"task={task.task}"),
        )
        for one in task.history
        if one.first_step is not None
    ]
    line = _line("Solved" if solved else "Mean reward", points, 0)
    return _over_steps([line], {**PERCENT, "range": [-0.05, 1.05]} if solved else {}, height=200)


def overlaid(
    runs: Sequence[ComparedRun],
    measure: Callable[[ComparedRun, CurvePoint], float | None],
    y: dict[str, Any],
) -> go.Figure | None:
    """A run keeps its colour and dash on every chart. None if no run has the measure."""
    lines = []
    for place, run in enumerate(runs):
        points = [
            (
                one.train_step,
                value,
                links.in_steps(run.id, run.split, one.train_step, one.train_step),
            )
            for one in run.steps
            if (value := measure(run, one)) is not None
        ]
        if points:
            lines.append(_line(style.label(run.name), points, place))
    return _over_steps(lines, y, showlegend=True) if lines else None


def _line(name: str, points: Sequence[_Point], place: int) -> go.Scatter:
    colour = style.SERIES[place % len(style.SERIES)]
    steps, values, hrefs = zip(*points, strict=True)
    return go.Scatter(
        x=steps,
        y=values,
        customdata=hrefs,
        name=name,
        mode="lines+markers",
        marker={"size": 6 if len(points) <= _MARKED_STEPS else 1, "color": colour},
        line={"width": 2, "color": colour, "dash": style.DASHES[place % len(style.DASHES)]},
        hovertemplate="Step %{x}: %{y}",
    )


def _over_steps(lines: list[go.Scatter], y: dict[str, Any], **layout: Any) -> go.Figure:
    y = {"hoverformat": ".4~g", **y}
    figure = style.chart(lines, "Training step", y, hovermode="closest", **layout)
    is_short = max(line.x[-1] for line in lines) - min(line.x[0] for line in lines) < 8
    return figure.update_xaxes(dtick=1 if is_short else None, hoverformat="~f")
