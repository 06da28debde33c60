"""The tables of saved trackers, and of the phrases that stand out."""

import re
from collections.abc import Callable, Sequence

from rollscope.behaviours import Behaviour, Discovery, Finding, FindingKind, Tracker, TrackQuery
from rollscope.client import Client
from rollscope.runs import Run
from rollscope.text import counted
from rollscope_app import current_user, links, query_params
from rollscope_app.components.behaviour_summary import curve_cell, effect_cell
from rollscope_app.components.layout import empty, switch, with_count
from rollscope_app.components.split_selector import split_in_url
from rollscope_app.components.tables import Column, table
from rollscope_app.formatting import MISSING
from rollscope_app.markup import Element, Node, el, link, view

_KINDS: dict[FindingKind, tuple[str, str]] = {
    "rising": ("↗ Rising", ""),
    "falling": ("↘ Falling", ""),
    "rewarded": ("+ Rewarded", ".high"),
    "penalised": ("− Penalised", ".low"),
}
_TRACKER_SECONDS = 0.5
_PHRASE_WORDS = 3


def tracker_table(api: Client, run: Run, trackers: Sequence[Tracker]) -> Node:
    split = split_in_url()
    found = {
        one.id: api.track(run.id, one.query, split, seconds=_TRACKER_SECONDS) for one in trackers
    }

    whole = {key: one for key, one in found.items() if one.scanned == one.episodes}

    def name(tracker: Tracker) -> Node:
        lead = link(links.behaviours(run.id, tracker.query, split), tracker.name, kind="lead")
        pending = "Not counted yet. Open it to finish."
        return lead, el("div.detail", tracker.query.text if tracker.id in whole else pending)

    def counted_cell(draw: Callable[[Tracker, Behaviour], Node]) -> Callable[[Tracker], Node]:
        return lambda tracker: draw(tracker, whole[tracker.id]) if tracker.id in whole else None

    columns: list[Column[Tracker]] = [
        Column("Tracker", name, "wide"),
        Column("Rate over training", counted_cell(lambda _, one: curve_cell(one)), "word"),
        Column(
            "Within-group reward difference",
            counted_cell(lambda _, one: effect_cell(None if one.why_no_effect() else one.effect)),
        ),
        Column("Episodes", counted_cell(lambda tracker, one: _count(run, tracker.query, one))),
    ]
    if current_user.is_a("editor"):
        columns.append(Column("", lambda t: view("deleting", path=f"trackers/{t.id}"), "word"))
    return (el("h2", "Saved trackers"), table(columns, trackers)) if trackers else None


def _count(run: Run, query: TrackQuery, found: Behaviour) -> Element:
    return link(links.matches(run.id, query, f"split={found.split}"), f"{found.matches:,}")


def phrase_table(run: Run, discovery: Discovery) -> Node:
    if not discovery.findings:
        sample = counted(discovery.sampled, "episode")
        words = f"No phrase has a significant trend or reward difference in {sample}."
        return empty(words, el("p.muted", "To track a rare phrase, type it in the box above."))
    chosen = query_params.text("kind")
    choices: list[tuple[Node, str, bool]] = [
        ("All", query_params.changed("", kind=None), not chosen)
    ]
    for kind in _KINDS:
        if count := sum(kind in one.kinds for one in discovery.findings):
            href = query_params.changed("", kind=kind)
            choices.append((with_count(kind.capitalize(), count), href, kind == chosen))
    listed = [one for one in discovery.findings if not chosen or chosen in one.kinds]
    fragments = [one for one in listed if one is not discovery.findings[0] and _is_fragment(one)]
    phrases = [one for one in listed if one not in fragments]
    folded = f"{counted(len(fragments), 'phrase')} of one or two words, steady over training"

    def track(finding: Finding) -> str:
        return links.behaviours(run.id, TrackQuery(finding.phrase), split_in_url())

    columns: list[Column[Finding]] = [
        Column("Phrase", lambda one: _phrase(one, track(one)), "prose"),
        Column("", lambda one: el("div.kinds", map(_badge, one.kinds)), "word"),
        Column("Rate over training", curve_cell, "word"),
        Column(
            "First seen", lambda one: MISSING if one.first_step is None else f"{one.first_step:,}"
        ),
        Column("Within-group reward difference", lambda one: effect_cell(one.effect)),
        Column("Episodes", lambda one: _count(run, TrackQuery(one.phrase), one)),
        Column("", lambda one: link(track(one), "Track", kind="button"), "word"),
    ]
    sampled = f" Found in a sample of {discovery.sampled:,} episodes, then counted in all."
    return (
        el("div.row", el("h2.grow", "Phrases that stand out"), switch("Kind of phrase", choices)),
        el(
            "p.muted",
            "From the policy's text, strongest first. Adjusted for length and multiple tests.",
            " These are associations, not causes.",
            sampled if discovery.sampled < discovery.episodes else None,
        ),
        table(columns, phrases) if phrases else None,
        el("details", el("summary", folded), table(columns, fragments), open=not phrases)
        if fragments
        else None,
    )


def _is_fragment(finding: Finding) -> bool:
    """A short phrase that accompanies correct answers from the start was seldom learned."""
    is_steady = finding.late_rate is not None and not {"rising", "falling"} & set(finding.kinds)
    # Other writing systems may not put spaces between words.
    is_short = finding.phrase.isascii() and len(re.findall(r"\w+", finding.phrase)) < _PHRASE_WORDS
    return is_steady and is_short


def _phrase(finding: Finding, href: str) -> Node:
    examples = (
        (" ", link(links.episode(one.id, find=finding.phrase[:200]), str(place)))
        for place, one in enumerate(finding.examples, 1)
    )
    tasks = f"In {counted(finding.tasks, 'task')}. " if finding.tasks else ""
    return link(href, finding.phrase, kind="lead.phrase"), el(
        "div.detail", tasks, "Examples:", examples
    )


def _badge(kind: FindingKind) -> Element:
    words, tone = _KINDS[kind]
    return el(f"span.badge{tone}", words)
