"""A run over its training steps."""

from collections.abc import Callable, Sequence
from typing import Any

import plotly.graph_objects as go

from rollscope.groups import Signal
from rollscope.overview import Overview, StepStatistics
from rollscope_app import links
from rollscope_app.charts import style
from rollscope_app.words import SIGNALS

Measure = Callable[[StepStatistics], float | None]

_PERCENT = {"tickformat": ".0%", "hoverformat": ".1%", "rangemode": "tozero"}
_MARKED_STEPS = 120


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
    return _over_steps(overview, [band, *_by_split(run_id, overview, lambda s: s.reward_mean)])


def success(run_id: str, overview: Overview) -> go.Figure:
    return _over_steps(overview, _by_split(run_id, overview, lambda s: s.success_rate), _PERCENT)


def length(run_id: str, overview: Overview) -> go.Figure:
    lines = _by_split(run_id, overview, lambda s: s.length, sort=f"-{overview.length_field}")
    return _over_steps(overview, lines, {"rangemode": "tozero"})


def components(run_id: str, overview: Overview) -> go.Figure:
    def component(place: int, name: str) -> go.Scatter:
        hrefs = step_links(run_id, overview.split, overview.steps, sort=f"-metrics.{name}")
        return _line(
            style.label(name), overview.steps, lambda s: s.components.get(name), hrefs, place
        )

    lines = [component(place, name) for place, name in enumerate(overview.total.components)]
    return _over_steps(overview, lines, hovermode="closest", showlegend=True)


def outcomes(run_id: str, overview: Overview) -> go.Figure:
    names = [name for name in reversed(style.OUTCOME_COLOURS) if overview.total.outcomes.get(name)]
    bars = [
        shares(
            name,
            overview.steps,
            [(step.outcomes.get(name, 0), step.episodes) for step in overview.steps],
            step_links(run_id, overview.split, overview.steps, f"outcome={name}"),
            style.OUTCOME_COLOURS[name],
            place=len(names) - 1 - place,
        )
        for place, name in enumerate(names)
    ]
    return stacked(overview, bars)


def no_signal(run_id: str, overview: Overview) -> go.Figure:
    def bars(place: int, name: Signal) -> go.Bar:
        counts = [(step.groups.get(name, 0), sum(step.groups.values())) for step in overview.steps]
        where = (f"split={overview.split}", f"signal={name}")
        hrefs = [links.groups(run_id, f"train_step={s.train_step}", *where) for s in overview.steps]
        colour = style.SIGNAL_COLOURS[name]
        return shares(SIGNALS[name], overview.steps, counts, hrefs, colour, place)

    names: list[Signal] = ["all_wrong", "all_right"]
    names += ["tied"] if overview.total.groups.get("tied") else []
    return stacked(overview, [bars(place, name) for place, name in enumerate(names)])


def step_links(
    run_id: str, split: str, steps: Sequence[StepStatistics], *where: str, sort: str | None = None
) -> list[str]:
    return [
        links.episodes(run_id, f"train_step={step.train_step}", f"split={split}", *where, sort=sort)
        for step in steps
    ]


def _by_split(
    run_id: str, overview: Overview, measure: Measure, sort: str | None = None
) -> list[go.Scatter]:
    splits = [(overview.split, overview.steps), ("eval", overview.eval_steps)]
    return [
        _line(split, steps, measure, step_links(run_id, split, steps, sort=sort), place)
        for place, (split, steps) in enumerate(splits)
        if any(measure(step) is not None for step in steps)
    ]


def _line(
    name: str, steps: Sequence[StepStatistics], measure: Measure, hrefs: list[str], place: int
) -> go.Scatter:
    colour = style.SERIES[place % len(style.SERIES)]
    return go.Scatter(
        x=[step.train_step for step in steps],
        y=[measure(step) for step in steps],
        customdata=hrefs,
        name=name,
        # Only a trace with markers can be clicked.
        mode="lines+markers",
        marker={"size": 5 if len(steps) <= _MARKED_STEPS else 1, "color": colour},
        line={"width": 2, "color": colour, "dash": style.DASHES[place % len(style.DASHES)]},
        hovertemplate="Step %{x}: %{y}",
    )


def shares(
    name: str,
    steps: Sequence[StepStatistics],
    counts: list[tuple[int, int]],
    hrefs: list[str],
    colour: str,
    place: int,
) -> go.Bar:
    pattern = {"shape": style.PATTERNS[place], "solidity": 0.15, "size": 6, "fillmode": "overlay"}
    return go.Bar(
        x=[step.train_step for step in steps],
        y=[part / whole if whole else None for part, whole in counts],
        hovertext=[f"{part:,} of {whole:,}" for part, whole in counts],
        customdata=hrefs,
        name=name,
        marker={"color": colour, "pattern": pattern, "line": {"width": 0}},
        hovertemplate="Step %{x}: %{y} (%{hovertext})",
    )


def stacked(overview: Overview, bars: list[go.Bar]) -> go.Figure:
    gap = 0.15 if len(overview.steps) <= _MARKED_STEPS else 0
    layout = {"barmode": "stack", "bargap": gap, "hovermode": "closest", "showlegend": True}
    return _over_steps(overview, bars, _PERCENT, **layout)


def _over_steps(
    overview: Overview, traces: list[Any], y: dict[str, Any] | None = None, **layout: Any
) -> go.Figure:
    y = {"hoverformat": ".4~g", **(y or {})}
    figure = style.chart(traces, "Training step", y, **{"hovermode": "x", **layout})
    is_short = overview.steps[-1].train_step - overview.steps[0].train_step < 8
    return figure.update_xaxes(dtick=1 if is_short else None, hoverformat="d")
