"""A run over its training steps."""

from collections.abc import Callable, Sequence

import plotly.graph_objects as go

from rollscope.fields import SIGNAL_LABELS
from rollscope.groups import Signal
from rollscope.overview import Overview, StepStatistics
from rollscope_app import links
from rollscope_app.charts import style
from rollscope_app.charts.step_series import (
    PERCENT,
    Point,
    Share,
    line,
    over_steps,
    share_bars,
    stacked,
)
from rollscope_app.formatting import field_label

Measure = Callable[[StepStatistics], float | None]


def reward(run_id: str, overview: Overview) -> go.Figure:
    scored = [step for step in overview.steps if step.reward_mean is not None]
    steps = [step.train_step for step in scored]

    def edge(sign: int) -> list[float]:
        return [(one.reward_mean or 0) + sign * (one.reward_spread or 0) for one in scored]

    band = go.Scatter(
        x=steps + steps[::-1],
        y=edge(1) + edge(-1)[::-1],
        name="± 1 std",
        mode="none",
        fill="toself",
        fillcolor="rgba(53, 133, 221, 0.14)",
        hoverinfo="skip",
    )
    return over_steps([band, *_by_split(run_id, overview, lambda s: s.reward_mean)], hovermode="x")


def success(run_id: str, overview: Overview) -> go.Figure:
    return over_steps(_by_split(run_id, overview, lambda s: s.success_rate), PERCENT, hovermode="x")


def length(run_id: str, overview: Overview) -> go.Figure:
    lines = _by_split(run_id, overview, lambda s: s.length, sort=f"-{overview.length_field}")
    return over_steps(lines, {"rangemode": "tozero"}, hovermode="x")


def components(run_id: str, overview: Overview) -> go.Figure:
    def component(place: int, name: str) -> go.Scatter:
        field = f"metrics.{name}"
        points = _points(
            run_id, overview.split, overview.steps, lambda s: s.components.get(name), f"-{field}"
        )
        return line(style.label(field_label(field)), points, place)

    lines = [component(place, name) for place, name in enumerate(overview.total.components)]
    return over_steps(lines, showlegend=True)


def outcomes(run_id: str, overview: Overview) -> go.Figure:
    def bars(place: int, name: str) -> go.Bar:
        found = shares(
            run_id, overview, lambda s: (s.outcomes.get(name, 0), s.episodes), f"outcome={name}"
        )
        return share_bars(name.capitalize(), found, style.OUTCOME_COLOURS[name], place)

    names = [name for name in style.OUTCOME_COLOURS if overview.total.outcomes.get(name)]
    return stacked([bars(place, name) for place, name in enumerate(names)][::-1])


def no_signal(run_id: str, overview: Overview) -> go.Figure:
    def share(name: Signal, step: StepStatistics) -> Share:
        where = (f"train_step={step.train_step}", f"split={overview.split}", f"signal={name}")
        part, whole = step.groups.get(name, 0), sum(step.groups.values())
        return step.train_step, part, whole, links.groups(run_id, *where)

    def bars(place: int, name: Signal) -> go.Bar:
        found = [share(name, step) for step in overview.steps]
        return share_bars(SIGNAL_LABELS[name], found, style.SIGNAL_COLOURS[name], place)

    names: list[Signal] = ["all_wrong", "all_right"]
    names += ["tied"] if overview.total.groups.get("tied") else []
    return stacked([bars(place, name) for place, name in enumerate(names)])


def shares(
    run_id: str,
    overview: Overview,
    count: Callable[[StepStatistics], tuple[int, int]],
    where: str,
    sort: str | None = None,
) -> list[Share]:
    """`count` gives a step's part and whole, and `where` selects the part."""
    return [
        (step.train_step, *count(step), _href(run_id, overview.split, step, where, sort=sort))
        for step in overview.steps
    ]


def _by_split(
    run_id: str, overview: Overview, measure: Measure, sort: str | None = None
) -> list[go.Scatter]:
    splits = [(overview.split, overview.steps), ("eval", overview.eval_steps)]
    return [
        line(split.capitalize(), _points(run_id, split, steps, measure, sort), place)
        for place, (split, steps) in enumerate(splits)
        if any(measure(step) is not None for step in steps)
    ]


def _points(
    run_id: str, split: str, steps: Sequence[StepStatistics], measure: Measure, sort: str | None
) -> list[Point]:
    return [(one.train_step, measure(one), _href(run_id, split, one, sort=sort)) for one in steps]


def _href(run_id: str, split: str, step: StepStatistics, *where: str, sort: str | None) -> str:
    at = (f"train_step={step.train_step}", f"split={split}")
    return links.episodes(run_id, *at, *where, sort=sort)
