"""Notices for logged advantages that differ from the recomputed ones."""

from rollscope.episodes import EpisodeDetail
from rollscope.groups import GroupDetail
from rollscope_app import current_user, links
from rollscope_app.components.layout import notice
from rollscope_app.markup import Element, link


def of_episode(episode: EpisodeDetail) -> Element | None:
    if not episode.advantage_disagrees:
        return None
    lead = "The logged advantage disagrees with the recomputed one."
    return _notice(lead, episode.disagreement, episode.run_id)


def of_group(group: GroupDetail) -> Element | None:
    count = sum(bool(episode.advantage_disagrees) for episode in group.episodes)
    if not count:
        return None
    lead = f"Logged and recomputed advantages disagree for {count:,} of {group.size:,} episodes."
    return _notice(lead, group.disagreement, group.run_id)


def _notice(lead: str, cause: str | None, run_id: str) -> Element:
    setting = "An editor can change the estimator in the run's settings."
    everywhere = links.episodes(run_id, "advantage_disagrees=true")
    return notice(
        f"{lead} {cause or ''} ",
        link(links.settings(run_id), "Change the estimator")
        if current_user.is_a("editor")
        else setting,
        (" · ", link(everywhere, "List all mismatches")) if current_user.is_a("viewer") else None,
    )
