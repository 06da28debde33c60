"""pass@k over training, one task's history, and several runs' curves on one chart."""

from collections.abc import Callable, Sequence
from typing import Any

import plotly.graph_objects as go

from rollscope.tasks import ComparedRun, CurvePoint, TaskDetail, TaskMap
from rollscope_app import links
from rollscope_app.charts import style
from rollscope_app.charts.step_series import PERCENT, line, over_steps


def pass_at_k(run_id: str, found: TaskMap) -> go.Figure:
    places = [(span.first_step + span.last_step) / 2 for span in found.spans]
    hrefs = [links.in_steps(run_id, found.split, s.first_step, s.last_step) for s in found.spans]
    lines = [
        line(f"pass@{one.k}", list(zip(places, one.curve, hrefs, strict=True)), place)
        for place, one in enumerate(found.pass_at_k)
    ]
    return over_steps(lines, PERCENT, showlegend=True, height=190)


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
    curve = line("Solved" if solved else "Mean reward", points, 0)
    return over_steps([curve], {**PERCENT, "range": [-0.05, 1.05]} if solved else {}, height=200)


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
            lines.append(line(style.label(run.name), points, place))
    return over_steps(lines, y, showlegend=True) if lines else None
