"""Why episodes ended, which actions they took, and how often they struck a deal."""

import plotly.graph_objects as go

from rollscope.formatting import in_words
from rollscope.overview import Overview, StepStatistics
from rollscope_app import links
from rollscope_app.charts import curves, distributions, style
from rollscope_app.charts.step_series import share_bars, stacked

# A fixed order gives each stop reason the same colour in every run.
_CAUSES = ("token_limit", "loop", "turn_limit", "tool_error", "stuck", "grader_error")


def stop_reasons(run_id: str, overview: Overview) -> go.Figure:
    rows = [
        (in_words(name), count, style.series(place), _href(run_id, overview, f"stop_reason={name}"))
        for place, name, count in _causes(overview)
    ]
    return distributions.bars(sorted(rows, key=lambda row: -row[1]), "Episodes")


def stop_reasons_over_steps(run_id: str, overview: Overview) -> go.Figure:
    def bars(place: int, name: str) -> go.Bar:
        def count(step: StepStatistics) -> tuple[int, int]:
            return step.stop_reasons.get(name, 0), step.episodes

        found = curves.shares(run_id, overview, count, f"stop_reason={name}")
        return share_bars(style.label(in_words(name)), found, style.series(place), place)

    return stacked([bars(place, name) for place, name, _ in _causes(overview)])


def actions(run_id: str, overview: Overview) -> go.Figure:
    def href(kind: str) -> str:
        metric = f"metrics.actions.{kind}"
        return _href(run_id, overview, f"{metric}>0", sort=f"-{metric}")

    rows = [(in_words(kind), n, style.HIGH, href(kind)) for kind, n in _kinds(overview)]
    return distributions.bars(rows, "Actions")


def actions_over_steps(run_id: str, overview: Overview) -> go.Figure:
    def bars(place: int, kind: str) -> go.Bar:
        def count(step: StepStatistics) -> tuple[int, int]:
            return step.actions.get(kind, 0), sum(step.actions.values())

        metric = f"metrics.actions.{kind}"
        found = curves.shares(run_id, overview, count, f"{metric}>0", f"-{metric}")
        return share_bars(style.label(in_words(kind)), found, style.series(place), place)

    return stacked([bars(place, kind) for place, (kind, _) in enumerate(_kinds(overview))])


def deals_over_steps(run_id: str, overview: Overview) -> go.Figure:
    def count(step: StepStatistics) -> tuple[int, int]:
        return (step.bargaining.deals, step.bargaining.decided) if step.bargaining else (0, 0)

    found = curves.shares(run_id, overview, count, "metrics.deal=1")
    return stacked([share_bars("Deal", found, style.HIGH, 0)])


def _causes(overview: Overview) -> list[tuple[int, str, int]]:
    counts = overview.total.stop_reasons
    names = dict.fromkeys((*_CAUSES, *counts))
    return [(place, name, counts[name]) for place, name in enumerate(names) if name in counts]


def _kinds(overview: Overview) -> list[tuple[str, int]]:
    return sorted(overview.total.actions.items(), key=lambda item: -item[1])


def _href(run_id: str, overview: Overview, where: str, sort: str | None = None) -> str:
    return links.episodes(run_id, f"split={overview.split}", where, sort=sort)
