"""Why episodes ended, which actions they took, and how often they struck a deal."""

import plotly.graph_objects as go

from rollscope.overview import Overview, StepStatistics
from rollscope_app import links
from rollscope_app.charts import curves, distributions, style

# A cause looks the same in every run.
_CAUSES = ("token_limit", "loop", "turn_limit", "tool_error", "stuck", "grader_error")


def stop_reasons(run_id: str, overview: Overview) -> go.Figure:
    rows = [
        (_words(name), count, _colour(place), _href(run_id, overview, f"stop_reason={name}"))
        for place, name, count in _causes(overview)
    ]
    return distributions.bars(sorted(rows, key=lambda row: -row[1]), "Episodes")


def stop_reasons_over_steps(run_id: str, overview: Overview) -> go.Figure:
    bars = [
        curves.shares(
            style.label(_words(name)),
            overview.steps,
            [(step.stop_reasons.get(name, 0), step.episodes) for step in overview.steps],
            curves.step_links(run_id, overview.split, overview.steps, f"stop_reason={name}"),
            _colour(place),
            place % len(style.PATTERNS),
        )
        for place, name, _ in _causes(overview)
    ]
    return curves.stacked(overview, bars).update_yaxes(tickformat=".1~%")


def actions(run_id: str, overview: Overview) -> go.Figure:
    def href(kind: str) -> str:
        metric = f"metrics.actions.{kind}"
        return _href(run_id, overview, f"{metric}>0", sort=f"-{metric}")

    rows = [(_words(kind), n, style.HIGH, href(kind)) for kind, n in _kinds(overview)]
    return distributions.bars(rows, "Actions")


def actions_over_steps(run_id: str, overview: Overview) -> go.Figure:
    def bars(place: int, kind: str) -> go.Bar:
        steps, metric = overview.steps, f"metrics.actions.{kind}"
        return curves.shares(
            style.label(_words(kind)),
            steps,
            [(step.actions.get(kind, 0), sum(step.actions.values())) for step in steps],
            curves.step_links(run_id, overview.split, steps, f"{metric}>0", sort=f"-{metric}"),
            _colour(place),
            place % len(style.PATTERNS),
        )

    kinds = enumerate(kind for kind, _ in _kinds(overview))
    return curves.stacked(overview, [bars(place, kind) for place, kind in kinds])


def deals_over_steps(run_id: str, overview: Overview) -> go.Figure:
    def counts(step: StepStatistics) -> tuple[int, int]:
        return (step.bargaining.deals, step.bargaining.decided) if step.bargaining else (0, 0)

    steps = overview.steps
    hrefs = curves.step_links(run_id, overview.split, steps, "metrics.deal=1")
    bars = curves.shares("deal", steps, [counts(step) for step in steps], hrefs, style.HIGH, 0)
    return curves.stacked(overview, [bars])


def _causes(overview: Overview) -> list[tuple[int, str, int]]:
    counts = overview.total.stop_reasons
    names = dict.fromkeys((*_CAUSES, *counts))
    return [(place, name, counts[name]) for place, name in enumerate(names) if name in counts]


def _kinds(overview: Overview) -> list[tuple[str, int]]:
    return sorted(overview.total.actions.items(), key=lambda item: -item[1])


def _href(run_id: str, overview: Overview, where: str, sort: str | None = None) -> str:
    return links.episodes(run_id, f"split={overview.split}", where, sort=sort)


def _colour(place: int) -> str:
    return style.SERIES[place % len(style.SERIES)]


def _words(name: str) -> str:
    return name.replace("_", " ")
