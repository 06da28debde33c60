"""Episodes side by side."""

from functools import partial

from rollscope.client import Client
from rollscope.errors import InvalidRequestError
from rollscope.replies import EpisodeDetail
from rollscope_app import address, links, reader
from rollscope_app.markup import Element, el, link, show, view
from rollscope_app.parts import episode_facts, marks
from rollscope_app.parts.episode_table import task_words
from rollscope_app.parts.frame import copy_link, facts, heading, top_bar


def page(api: Client) -> None:
    ids = address.texts("id")
    if len(ids) != 2:
        raise InvalidRequestError("This address should name two episodes to compare.")
    episodes = [api.episode(episode_id) for episode_id in ids]
    first = episodes[0]
    top_bar("Compare", reader.run_if_visible(api, first.run_id), tab="Groups")
    title = task_words(first.task_text, first.task, "Side by side")
    show(
        "compare",
        heading(
            el("span.task", title),
            episode_facts.download(*episodes),
            copy_link(links.compare(*ids)),
        ),
        el("div.sides", (_side(ids, place, one) for place, one in enumerate(episodes))),
        view("comparison", episodes=episodes),
    )


def _side(ids: tuple[str, ...], place: int, episode: EpisodeDetail) -> Element:
    parts = [(name, marks.number(episode.metrics.get(name))) for name in episode.components]
    return el(
        "div.figures.side",
        episode_facts.siblings(episode, partial(_replacing, ids, place), keys=False),
        link(links.episode(episode.id), "Open", kind="button"),
        episode_facts.figures(episode),
        facts(parts) if parts else None,
    )


def _replacing(ids: tuple[str, ...], place: int, other: str) -> str:
    return links.compare(*ids[:place], other, *ids[place + 1 :])
