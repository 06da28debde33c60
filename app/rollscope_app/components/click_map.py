"""The map of a group's clicks, for episodes with pointer actions."""

from rollscope.groups import GroupDetail
from rollscope_app.markup import Element, view

_POINTER_ACTIONS = ("click", "tap", "long_press", "drag")
_MEMBERS = 64


def click_map(group: GroupDetail) -> Element | None:
    names = {name for episode in group.episodes for name in episode.metrics}
    if not any(name.startswith("actions.") and name.endswith(_POINTER_ACTIONS) for name in names):
        return None
    members = [
        {"id": episode.id, "place": place, "reward": episode.reward}
        for place, episode in enumerate(group.episodes, 1)
    ]
    if len(members) > _MEMBERS:
        members = members[: _MEMBERS // 2] + members[-_MEMBERS // 2 :]
    return view("clicks", members=members, mean=group.mean, size=group.size)
