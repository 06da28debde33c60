"""The overview's tiles and charts for stop reasons, negotiations and GUI actions."""

from functools import partial

from rollscope.formatting import in_words
from rollscope.overview import Overview
from rollscope_app import links
from rollscope_app.charts import action_stats
from rollscope_app.components.chart_cards import Card
from rollscope_app.components.layout import tile
from rollscope_app.formatting import percent
from rollscope_app.markup import Element, Node, link


def deal_tile(run_id: str, overview: Overview) -> Element | None:
    found = overview.total.bargaining
    if not found or not found.decided:
        return None
    href = links.episodes(run_id, f"split={overview.split}", "metrics.deal=1")
    return tile("Deal rate", percent(found.deal_rate), f"of {found.decided:,} with a result", href)


def cards(run_id: str, overview: Overview) -> list[Card]:
    total, has_curves = overview.total, len(overview.steps) > 1
    found = []
    # One bar would say no more than the sentence below the charts.
    if len(total.stop_reasons) > (0 if has_curves else 1):
        draw = action_stats.stop_reasons_over_steps if has_curves else action_stats.stop_reasons
        found.append(Card("Stop reasons", "Recorded or inferred", draw(run_id, overview)))
    if total.actions:
        draw = action_stats.actions_over_steps if has_curves else action_stats.actions
        found.append(Card("Action mix", "The policy's actions by kind", draw(run_id, overview)))
    if has_curves and total.bargaining and total.bargaining.decided:
        deals = action_stats.deals_over_steps(run_id, overview)
        found.append(Card("Deal rate", "Share of negotiations with a known result", deals))
    return found


def stop_reasons(run_id: str, overview: Overview) -> Node:
    href = partial(links.episodes, run_id, f"split={overview.split}")
    counts = overview.total.stop_reasons
    causes = (
        (", " if place else "", link(href(f"stop_reason={name}"), f"{in_words(name)} ({n:,})"))
        for place, (name, n) in enumerate(counts.items())
    )
    return (" Stop reasons: ", causes, ".") if counts else None
