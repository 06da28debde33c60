"""What is known about one episode, apart from its replay."""

from collections.abc import Callable

from rollscope.episodes import EpisodeDetail
from rollscope_app import links, reader
from rollscope_app.markup import Element, Node, el, link, view
from rollscope_app.parts import marks
from rollscope_app.parts.frame import facts, member_link
from rollscope_app.words import field_label, figure

_SIBLINGS_SHOWN = 24


def figures(episode: EpisodeDetail) -> Element:
    def labelled(value: Node, *fields: str) -> Node:
        rules = [episode.inferred[name] for name in fields if name in episode.inferred]
        return value, el("abbr.inferred", "inferred", title="; ".join(rules)) if rules else None

    pairs: list[tuple[str, Node]] = [("Reward", labelled(marks.reward(episode), "reward"))]
    if episode.advantage is not None:
        pairs.append(("Advantage", marks.advantage(episode.advantage)))
    if episode.logged_advantage is not None:
        pairs.append(("Logged advantage", marks.advantage(episode.logged_advantage)))
    if episode.success is not None:
        pairs.append(("Success", labelled(marks.success(episode.success), "success")))
    pairs.append(("Outcome", labelled(marks.outcome(episode), "outcome", "stop_reason")))
    if episode.partial:
        badge = el("span.badge.warning", "partial", title="Left out of reward statistics.")
        pairs.append(("Record", labelled(badge, "partial")))
    pairs.append(("Turns", f"{episode.turns:,}"))
    if episode.train_step is not None:
        href = links.episodes(episode.run_id, f"train_step={episode.train_step}")
        pairs.append(("Training step", member_link(href, f"{episode.train_step:,}")))
    if episode.split == "eval":
        pairs.append(("Split", episode.split))
    return facts(pairs)


def siblings(episode: EpisodeDetail) -> Element | None:
    if not episode.group or not episode.siblings:
        return None
    label = el(
        "span.label",
        f"Rollout {_rank(episode) + 1:,} of {len(episode.siblings):,} in ",
        link(links.group(episode.group), "its group", data_key="g"),
        (" ", el("kbd", "["), el("kbd", "]")),
    )
    return el("nav.siblings", label, sibling_chips(episode, links.episode, keys=True))


def sibling_chips(
    episode: EpisodeDetail, href: Callable[[str], str], *, keys: bool = False
) -> Element | None:
    """The group's rewards, best first, each a link. With keys, `[` and `]` go to the neighbours."""
    if not episode.siblings:
        return None
    here = _rank(episode)
    first = max(min(here - _SIBLINGS_SHOWN // 2, len(episode.siblings) - _SIBLINGS_SHOWN), 0)
    chips = (
        link(
            href(member.id),
            figure(member.reward),
            kind="sibling" + marks.tone(member.advantage),
            title=f"Rollout {place + 1}, advantage {figure(member.advantage, signed=True)}",
            aria_current="true" if place == here else None,
            data_key={here - 1: "[", here + 1: "]"}.get(place) if keys else None,
        )
        for place, member in list(enumerate(episode.siblings))[first:][:_SIBLINGS_SHOWN]
    )
    return el("div.sibling-chips", chips)


def _rank(episode: EpisodeDetail) -> int:
    return [member.id for member in episode.siblings].index(episode.id)


def comparing(episode: EpisodeDetail) -> Element:
    scored = [member.id for member in episode.siblings if member.reward is not None]
    pairs = [
        ("With its group's best", [*scored[:1], episode.id]),
        ("With its group's worst", [episode.id, *scored[-1:]]),
    ]
    choices = [(words, ids) for words, ids in pairs if len(set(ids)) == 2]
    return view("compare_menu", ids=[episode.id], choices=choices, label="Compare")


def download(*episodes: EpisodeDetail) -> Element | None:
    cameras = dict.fromkeys(stream.camera for one in episodes for stream in one.frame_streams)
    if not reader.is_a("viewer") or not (cameras or any(one.series for one in episodes)):
        return None
    ids = [one.id for one in episodes]
    return view("download", ids=ids, cameras=list(cameras))


def details(episode: EpisodeDetail) -> Element:
    numbers = {name: marks.number(value) for name, value in episode.metrics.items()}
    parts = {name: numbers.pop(name) for name in episode.components if name in numbers}
    about: dict[str, Node] = dict(episode.info)
    place = episode.file + ("" if episode.line is None else f", line {episode.line:,}")
    same_task = links.task(episode.run_id, episode.task or "", episode.split)
    task = link(same_task, "History of this task")
    is_member = reader.is_a("viewer")
    return el(
        "aside.details",
        _section("Reference answer", episode.reference and el("div.exact", episode.reference)),
        _section("Reward components", facts(parts.items()) if parts else None),
        _section("Metrics", facts(numbers.items()) if numbers else None),
        _section("About", facts(about.items()) if about else None),
        _section("Advantage", None if episode.advantage is None else el("p", episode.formula)),
        _section("Task", task if is_member and episode.task else None),
        _section(
            "Inferred",
            [el("p", f"{field_label(name)}: {rule}.") for name, rule in episode.inferred.items()],
        ),
        _section("Source", [el("p", place), view("source", id=episode.id)] if is_member else None),
    )


def _section(title: str, content: Node) -> Element | None:
    return el("section", el("h2", title), content) if content else None
