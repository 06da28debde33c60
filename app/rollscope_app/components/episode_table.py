"""The columns that lists of episodes share."""

from collections.abc import Iterable, Sequence
from functools import partial

from rollscope.episodes import EpisodeSummary
from rollscope_app import links
from rollscope_app.components import badges
from rollscope_app.components.tables import Column, lead
from rollscope_app.formatting import MISSING, episode_name, field_label
from rollscope_app.markup import Node, el

_ENOUGH_PROSE = 60


def task_words(task_text: str | None, task: str | None, otherwise: str) -> str:
    """A block of code after the task's sentences would only clutter a title."""
    prose, fence, _ = (task_text or "").strip().partition("\n```")
    if fence and len(prose) >= _ENOUGH_PROSE:
        return f"{prose} …"
    return (task_text or "").strip() or task or otherwise


def episode_title(episode: EpisodeSummary) -> str:
    return task_words(episode.task_text, episode.task, episode_name(episode.id))


def episode_lead(episode: EpisodeSummary) -> Node:
    found = episode.snippet
    detail = (found.before, el("mark", found.match), found.after) if found else episode.ending
    title = episode_title(episode)
    cell = lead(
        links.episode(episode.id, find=found.match[:200] if found else None),
        title,
        (badges.tags(episode.tags), detail) if episode.tags or detail else None,
    )
    if episode.frames and not detail:
        last = f"api/v1/episodes/{episode.id}/frames/{episode.frames - 1}?width=160"
        return el("div.pictured", el("img", src=last, loading="lazy", alt=""), cell)
    return cell


def known_fields(episodes: Sequence[EpisodeSummary], names: Iterable[str]) -> list[str]:
    """Those whose column would not be empty. The outcome's column also holds the stop reason."""

    def is_known(episode: EpisodeSummary, name: str) -> bool:
        has_cause = name == "outcome" and bool(episode.stop_reason)
        return has_cause or getattr(episode, name) not in (None, "unknown")

    return [name for name in names if any(is_known(episode, name) for episode in episodes)]


def episode_columns(names: Iterable[str], scale: badges.Scale) -> list[Column[EpisodeSummary]]:
    """A column for each field or metric that has one, in the order given."""
    columns: dict[str, Column[EpisodeSummary]] = {}
    for name in names:
        kind = "word" if name in ("outcome", "stop_reason", "success", "split") else "number"
        if name in _CELLS or name.startswith("metrics."):
            columns[name] = Column(field_label(name), partial(_cell, name, scale), kind, name)
    return list(columns.values())


_CELLS = (
    "train_step",
    "split",
    "reward",
    "advantage",
    "logged_advantage",
    "success",
    "outcome",
    "stop_reason",
    "turns",
    "frames",
    "chars",
)


def _cell(name: str, scale: badges.Scale, episode: EpisodeSummary) -> Node:
    if name.startswith("metrics."):
        return badges.number(episode.metrics.get(name.removeprefix("metrics.")))
    value = getattr(episode, name)
    match name:
        case "reward":
            return badges.reward(episode, scale)
        case "logged_advantage" if episode.advantage_disagrees:
            title = "It disagrees with the recomputed advantage."
            return badges.advantage(value), " ", el("span.badge.warning", "differs", title=title)
        case "advantage" | "logged_advantage":
            return badges.advantage(value)
        case "success":
            return badges.success(value)
        case "outcome" | "stop_reason" if episode.outcome == "unknown" and not episode.stop_reason:
            return el("span.muted", MISSING, title="The source does not say how it ended.")
        case "outcome" | "stop_reason":
            return badges.outcome(episode)
        case "split":
            return episode.split.capitalize()
    return MISSING if value is None else f"{value:,}"
