"""What became of the answer in an agent's memory, on the overview and on a group's page."""

from rollscope.client import Client
from rollscope.groups import GroupDetail
from rollscope.memory import Fate, FateCount
from rollscope.model import Split
from rollscope.runs import Run
from rollscope.text import counted
from rollscope_app import current_user, links
from rollscope_app.components.layout import tile
from rollscope_app.formatting import percent
from rollscope_app.markup import Element, Node, el, link, view

_FATES: dict[Fate, str] = {
    "never_captured": "Never captured",
    "lost": "Captured, then lost",
    "kept_wrong": "Kept, wrong reply",
    "kept_right": "Kept, correct reply",
}


def memory_strip(group: GroupDetail) -> Element | None:
    has_memories = any("memory_chunks" in episode.metrics for episode in group.episodes)
    return view("memory_strip", id=group.id) if has_memories else None


def memory_counts(api: Client, run: Run, split: Split) -> Node:
    found = api.run_memory(run.id, split)
    if not found.episodes:
        return None
    traced = [one for one in found.fates if one.fate in _FATES]
    total = sum(one.episodes for one in traced)

    def href(one: FateCount) -> str:
        return links.episodes(run.id, *one.where)

    tiles = (
        tile(
            _FATES[one.fate],
            f"{one.episodes:,}",
            f"{percent(one.episodes / total)} of {total:,}",
            href(one),
        )
        for one in traced
    )
    left_out = (
        (" Left out: ", link(href(one), f"{one.episodes:,} whose answer cannot be traced"), ".")
        for one in found.fates
        if one.fate == "untraceable" and one.episodes
    )
    rule = "Inferred by matching accepted answers as whole words in each memory."
    return (
        el("div.card-title", el("h2", "The answer in memory"), el("span.muted", rule, left_out)),
        el("div.tiles", tiles) if total else None,
        _undecoded(run, found.undecoded) if found.undecoded else None,
    )


def _undecoded(run: Run, episodes: int) -> Element:
    remedy: Node = "An editor can add the policy's tokenizer in the run's settings."
    if current_user.is_a("editor"):
        remedy = link(links.settings(run.id), "Add the policy's tokenizer")
    words = f"The memories of {counted(episodes, 'episode')} are token ids, and are not counted. "
    return el("div.notice", words, remedy)
