"""The Export button of a list."""

from rollscope.episodes import EpisodeQuery
from rollscope.groups import GroupQuery
from rollscope.runs import Run
from rollscope_app.components import superseded
from rollscope_app.markup import Element, view


def of_episodes(run: Run, query: EpisodeQuery) -> Element:
    names = ("where", "search", "regex", "match_case", "within", "sort")
    filters = {name: value for name in names if (value := getattr(query, name))}
    has_groups = run.groups and not any(map(superseded.is_filter, query.where))
    return _button(run, filters, bool(has_groups and (query.where or query.search)))


def of_groups(run: Run, query: GroupQuery) -> Element:
    # Every group has a member, so this condition excludes only ungrouped episodes.
    return _button(run, {"group_where": query.where or ["size>0"], "group_sort": query.sort}, False)


def _button(run: Run, filters: dict[str, object], offers_whole_groups: bool) -> Element:
    return view(
        "export",
        run=run.id,
        filters=filters,
        has_groups=bool(run.groups),
        offers_whole_groups=offers_whole_groups,
    )
