"""The overview's charts that a user asks for: with Split by, and with Plot."""

from collections.abc import Sequence

from rollscope.client import Client
from rollscope.episodes import Field
from rollscope.errors import InvalidRequestError
from rollscope.fields import PREFIXES
from rollscope.overview import Overview
from rollscope.runs import Run
from rollscope.slices import Summary, SummaryQuery
from rollscope.text import counted
from rollscope_app import query_params
from rollscope_app.charts import restarts
from rollscope_app.charts import slices as charts
from rollscope_app.charts.step_series import PERCENT
from rollscope_app.components import filter_bar, slices
from rollscope_app.components.chart_cards import Card, chart_card
from rollscope_app.components.filter_bar import FilterBar
from rollscope_app.components.layout import notice
from rollscope_app.formatting import field_label
from rollscope_app.markup import show


def asked_for(api: Client, run: Run, overview: Overview, bar: FilterBar) -> list[Card] | None:
    """Draw the slices and the plots. If the page is split, return its Success and Length cards."""
    scope = [f"split={overview.split}"] if len(overview.splits) > 1 else []
    has_curves, split = len(overview.steps) > 1, None
    said = list(overview.warnings)

    def summary(by: str | None, plot: Sequence[str], limit: int) -> Summary:
        where = tuple(dict.fromkeys((*bar.where, *(() if by == "split" else scope))))
        found = api.summary(run.id, SummaryQuery(by=by, where=where, plot=tuple(plot), limit=limit))
        if new := [one for one in found.warnings if one not in said]:
            said.extend(new)
            show(f"warnings_{len(said)}", filter_bar.warnings(new))
        return found

    try:
        if bar.by:
            usual = ("success", overview.length_field) if has_curves else ()
            split = summary(bar.by, usual, slices.limit_in_url())
            slices.slices_panel(split, slices.episodes_of(run.id), overview.restarts)
        for place, name in enumerate(dict.fromkeys(query_params.texts("plot"))):
            field = _field_named(bar.fields, name)
            if has_curves and field and field.kind in ("number", "flag"):
                # Split by itself, a field would give flat lines.
                by = None if field is _field_named(bar.fields, bar.by or "") else bar.by
                card = _means(run, summary(by, [field.name], slices.CHARTED), field)
            else:
                card = _shares(run, summary(name, (), slices.CHARTED), has_curves, bool(bar.by))
            if card is None:
                show(
                    f"plot_{place}",
                    notice(f"None of these episodes has a step and a value for {name}."),
                )
                continue
            restarts.mark(card.figure, overview.restarts if has_curves else [])
            chart_card(card)
    except InvalidRequestError as error:
        show("refused_split", notice(str(error), kind="bad"))
    return _usual_cards(run, overview, split) if split and has_curves else None


def _field_named(fields: Sequence[Field], name: str) -> Field | None:
    by_name = {field.name: field for field in fields}
    return next(filter(None, (by_name.get(prefix + name) for prefix in ("", *PREFIXES))), None)


def _series(run: Run, found: Summary) -> list[charts.Series]:
    return slices.charted(slices.series_of(found, slices.episodes_of(run.id)))


def _means(run: Run, found: Summary, field: Field) -> Card | None:
    is_flag = field.kind == "flag"
    figure = charts.curves(
        _series(run, found), charts.plot_of(field.name), PERCENT if is_flag else None
    )
    detail = "Share of yes" if is_flag else "Mean"
    return None if figure is None else Card(field.label, detail, figure)


def _shares(run: Run, found: Summary, has_curves: bool, is_split: bool) -> Card:
    series = _series(run, found)
    details = (
        "Share of episodes" if has_curves else None,
        f"without {counted(found.other_slices, 'rarer value')}" if found.other_slices else None,
        "an episode may count more than once" if found.overlapping else None,
        "not split" if is_split else None,
    )
    figure = charts.shares(series, found.total) if has_curves else charts.counts(series)
    return Card(found.by.label if found.by else "", ", ".join(filter(None, details)), figure)


def _usual_cards(run: Run, overview: Overview, found: Summary) -> list[Card]:
    series, length = _series(run, found), overview.length_field
    usual = (
        ("Success", "Success rate", "success", PERCENT),
        ("Length", f"Mean {field_label(length).lower()}", length, {"rangemode": "tozero"}),
    )
    return [
        Card(title, detail, figure)
        for title, detail, field, y in usual
        if (figure := charts.curves(series, charts.plot_of(field), y)) is not None
    ]
