"""Making any chart over training steps readable: lines are smoothed, and bars are pooled."""

from itertools import pairwise
from typing import Any

import plotly.graph_objects as go

from rollscope_app.charts import smoothing
from rollscope_app.charts.step_series import RAW_ONLY, counted_shares, details_of
from rollscope_app.formatting import format_number, percent

_POINTS = 500
_TICKED_BARS = 16


def is_long(figure: go.Figure) -> bool:
    """Tell whether the amount of smoothing could change the chart."""
    return any(len(trace.x) >= smoothing.MIN_STEPS for trace in _series(figure))


def make_readable(figure: go.Figure, amount: smoothing.Amount) -> str | None:
    """Change the figure in place, and return a few words for what was done."""
    series = _series(figure)
    bars = [trace for trace in series if "wholes" in details_of(trace) and trace.type == "bar"]
    size = smoothing.steps_per_bar(details_of(bars[0])["wholes"], amount) if bars else 1
    for trace in bars if size > 1 else []:
        _pool(trace, size)
    if size > 1 and len(bars[0].x) < _TICKED_BARS:  # Plotly would label a bar's middle: 25.5.
        spacing = (bars[0].x[1] - bars[0].x[0]) if len(bars[0].x) > 1 else size
        figure.update_xaxes(tick0=0, dtick=2 * round(spacing))
    lines = [trace for trace in series if trace.type == "scatter"]
    is_percent = "%" in (figure.layout.yaxis.hoverformat or "")
    opacity = 0.28 if len(lines) < 3 else 0.14
    raw = [behind for one in lines if (behind := _smooth(one, amount, is_percent, opacity))]
    if raw:
        if figure.layout.showlegend is None:
            figure.layout.showlegend = len(lines) > 1
        figure.data = [trace for trace in figure.data if trace.meta != RAW_ONLY]
        figure.add_traces(raw)
        figure.data = figure.data[-len(raw) :] + figure.data[: -len(raw)]
    for trace in series:  # The browser needs only the link.
        trace.meta = {"href": details_of(trace).get("href")}
    return "smoothed" if raw else f"{size:,} steps a bar" if size > 1 else None


def _series(figure: go.Figure) -> list[Any]:
    return [trace for trace in figure.data if trace.meta != RAW_ONLY and trace.x is not None]


def _smooth(
    trace: go.Scatter, amount: smoothing.Amount, is_percent: bool, opacity: float
) -> go.Scatter | None:
    """Give the trace its smoothed values, and return its raw ones as a faint line."""
    steps, values = trace.x, list(trace.y)
    weights = details_of(trace).get("weights") or [1] * len(steps)
    known = [i for i, value in enumerate(values) if value is not None and value == value]
    known = [i for i in known if weights[i] and abs(values[i]) < 1e300]
    x, y, w = ([one[i] for i in known] for one in (steps, values, weights))
    fitted = smoothing.smooth(x, y, w, amount)
    if fitted is None:
        return None
    write = percent if is_percent else format_number
    counts, hrefs = trace.hovertext if is_percent else None, trace.customdata
    # A smooth line needs no more points than the chart has pixels, and each costs the browser.
    places = sorted({*range(0, len(known), -(-len(known) // _POINTS)), len(known) - 1})
    kept = [(known[place], fitted[place]) for place in places]
    trace.update(
        x=[steps[i] for i, _ in kept],
        y=[value for _, value in kept],
        customdata=hrefs and [hrefs[i] for i, _ in kept],
        hovertext=[
            f"{write(values[i])} ({f'{counts[i]}; ' if counts else ''}smoothed {write(value)})"
            for i, value in kept
        ],
        hovertemplate="Step %{x}: %{hovertext}",
        legendgroup=trace.name,
        marker={"size": 1},
        line={"width": 2.5},
    )
    return go.Scatter(
        x=x,
        y=y,
        name=trace.name,
        legendgroup=trace.name,
        showlegend=False,
        mode="lines",
        line={"width": 1, "color": trace.line.color},
        opacity=opacity * max(min(_POINTS / len(x), 1), 0.3),
        hoverinfo="skip",
    )


def _pool(trace: go.Bar, size: int) -> None:
    """A bar's share is the sum of its steps' parts over the sum of their wholes."""
    steps, details = trace.x, details_of(trace)
    starts = range(0, len(steps), size)
    spans = [(steps[i], steps[min(i + size, len(steps)) - 1]) for i in starts]
    parts, wholes = ([sum(details[of][i : i + size]) for i in starts] for of in ("parts", "wholes"))
    spacing = min(after - before for before, after in pairwise(steps))
    hrefs = trace.customdata
    trace.update(
        counted_shares(parts, wholes),
        x=[(first + last) / 2 for first, last in spans],
        width=[0.88 * (last - first + spacing) for first, last in spans],
        customdata=[[hrefs[i], *span] for i, span in zip(starts, spans, strict=True)],
        hovertemplate="Steps %{customdata[1]}–%{customdata[2]}: %{y} (%{hovertext})",
    )
