"""Charts of a run that is split by a field."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import plotly.graph_objects as go

from rollscope.slices import Slice
from rollscope_app import links
from rollscope_app.charts import distributions, style
from rollscope_app.charts.step_series import line, over_steps, share_bars, stacked

Curve = list[tuple[int, float, int]]
"""Each step with its mean and the number of episodes behind that."""


@dataclass(frozen=True)
class Series:
    """A slice as a page shows it."""

    slice: Slice
    name: str
    href: str
    place: int | None
    """Its colour and dash. None is grey, for the total."""

    @property
    def colour(self) -> str:
        return style.NEUTRAL if self.place is None else style.series(self.place)


def reward_of(one: Slice) -> Curve:
    return [(s.train_step, s.mean_reward, s.scored) for s in one.steps if s.mean_reward is not None]


def plot_of(field: str) -> Callable[[Slice], Curve]:
    return lambda one: [(p.train_step, p.mean, p.count) for p in one.plots[field]]


def curves(
    series: Sequence[Series], curve_of: Callable[[Slice], Curve], y: dict[str, Any] | None = None
) -> go.Figure | None:
    def draw(one: Series, name: str, curve: Curve) -> go.Scatter:
        points = [(step, mean, None) for step, mean, _ in curve]
        trace = line(name, points, one.place or 0, [count for _, _, count in curve], one.href)
        return trace.update(line_color=one.colour, marker_color=one.colour)

    found = zip(series, _names(series), (curve_of(one.slice) for one in series), strict=True)
    lines = [draw(one, name, curve) for one, name, curve in found if curve]
    return over_steps(lines, y, showlegend=len(series) > 1) if lines else None


def shares(series: Sequence[Series], total: Slice) -> go.Figure:
    def bars(one: Series, name: str) -> go.Bar:
        parts = {step.train_step: step.episodes for step in one.slice.steps}
        found = [
            (s.train_step, parts.get(s.train_step, 0), s.episodes, links.at(one.href, s.train_step))
            for s in total.steps
        ]
        return share_bars(name, found, one.colour, one.place or 0)

    return stacked(list(map(bars, series, _names(series))))


def counts(series: Sequence[Series]) -> go.Figure:
    rows = [(one.name, one.slice.episodes, style.HIGH, one.href) for one in series]
    return distributions.bars(rows, "Episodes")


def _names(series: Sequence[Series]) -> list[str]:
    """A legend hides a series by its name, so shortened names must still differ."""
    short = [style.label(one.name, 28) for one in series]
    return [f"{name} ({n})" if short.count(name) > 1 else name for n, name in enumerate(short, 1)]
