"""A behaviour over the training steps."""

from collections.abc import Callable

import plotly.graph_objects as go

from rollscope.behaviours import Behaviour
from rollscope_app.charts.step_series import PERCENT, over_steps, share_line


def rate(found: Behaviour, episodes_at: Callable[[str], str]) -> go.Figure:
    """`episodes_at` gives the link to the matches that meet a condition."""
    steps = [(step, episodes_at(f"train_step={step.train_step}")) for step in found.steps]
    episodes = [(one.train_step, one.matches, one.episodes, href) for one, href in steps]
    lines = [share_line("Episodes that match", episodes, 0)]
    if found.all_match_groups:
        groups = [(one.train_step, one.all_match_groups, one.groups, href) for one, href in steps]
        lines.append(share_line("Groups in which all match", groups, 1))
    return over_steps(lines, PERCENT, hovermode="x", showlegend=True)
