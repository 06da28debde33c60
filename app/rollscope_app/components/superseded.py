"""What pages say about episodes that a later version of their file has redone."""

import re
from collections.abc import Sequence

from rollscope.client import Client
from rollscope.episodes import EpisodeDetail, EpisodeQuery
from rollscope.overview import Overview
from rollscope.text import counted
from rollscope_app import current_user, links
from rollscope_app.components.layout import notice
from rollscope_app.markup import Element, Node, el, link

_LEFT_OUT = "left out of every other list, count, group and export"
_CONDITION = re.compile(r"\s*superseded\s*(==?\s*(true|yes|1)|!=\s*(false|no|0))\s*", re.IGNORECASE)
_RESTARTS_NAMED = 6


def is_filter(condition: str) -> bool:
    """Tell whether the condition selects the superseded episodes."""
    return bool(_CONDITION.fullmatch(condition))


def badge() -> Element:
    return el("span.badge.warning", "superseded", title="A later version of its file redid it.")


def list_notice() -> Element:
    return notice(
        "Later versions of their files have redone these episodes, as when a job resumes from a "
        f"checkpoint. They are kept with their notes, but {_LEFT_OUT}."
    )


def banner(api: Client, episode: EpisodeDetail) -> Element | None:
    if not episode.superseded:
        return None
    words = el(
        "p",
        el("strong", "This episode was superseded. "),
        "A later version of its file has redone it, as when a job resumes from a checkpoint or a "
        "record is edited. It is kept with its notes, but has no group or advantage, and no "
        "statistic counts it.",
    )
    onward = _current_episodes(api, episode) if current_user.is_a("viewer") else None
    return el("div.notice.bad.choice", words, onward, role="status")


def task_has_history(api: Client, episode: EpisodeDetail) -> bool:
    """Tell whether its task has a page, which takes an episode that still counts."""
    if not (episode.task and current_user.is_a("viewer")):
        return False
    where = (f"task={episode.task}", f"split={episode.split}")
    return not episode.superseded or _any_current(api, episode.run_id, where)


def overview_line(run_id: str, overview: Overview) -> Node:
    if not overview.superseded:
        return None
    href = links.superseded(run_id, f"split={overview.split}")
    count = link(href, counted(overview.superseded, "superseded episode"))
    marked = overview.restarts if len(overview.steps) > 1 else []
    return el("p.muted", "Left out of every figure: ", count, ".", restarts_in_words(marked))


def restarts_in_words(restarts: Sequence[int]) -> str | None:
    """Explain the marks on a page's curves."""
    if not restarts:
        return None
    if len(restarts) == 1:
        return f" The dotted line marks a restart from step {restarts[0]:,}."
    if len(restarts) > _RESTARTS_NAMED:
        return f" Dotted lines mark {len(restarts):,} restarts."
    steps = f"{', '.join(map(str, restarts[:-1]))} and {restarts[-1]}"
    return f" Dotted lines mark restarts from steps {steps}."


def _current_episodes(api: Client, episode: EpisodeDetail) -> Element:
    """Link to the closest episodes that exist. A resumed job may sample other tasks."""
    step = [] if episode.train_step is None else [f"train_step={episode.train_step}"]
    task = [] if episode.task is None else [f"task={episode.task}"]
    scopes = [("step and task", step + task)] if step and task else []
    scopes += [(name, where) for name, where in (("step", step), ("task", task)) if where]
    for name, where in scopes:
        conditions = (*where, f"split={episode.split}")
        if _any_current(api, episode.run_id, conditions):
            href = links.episodes(episode.run_id, *conditions)
            return link(href, f"Current episodes of this {name}", kind="button")
    return link(links.episodes(episode.run_id), "Current episodes of this run", kind="button")


def _any_current(api: Client, run_id: str, where: tuple[str, ...]) -> bool:
    return api.episodes(run_id, EpisodeQuery(where=where, limit=0)).total > 0
