"""An episode's actions as metrics, so that a run's statistics need not open its episodes."""

from collections import Counter

from rollscope.model import POLICY_ROLE, Action, Episode

_BARGAINING = frozenset(("offer", "accept", "reject"))
_CLICKS = frozenset(
    ("click", "left_click", "right_click", "middle_click", "double_click", "triple_click")
) | {"tap", "long_press", "drag"}
# A policy can invent kinds without end, and each metric is a column of the run.
_DESKTOP = _CLICKS | {
    *("type", "key", "hotkey", "press", "scroll", "swipe", "move", "hover", "select"),
    *("navigate", "goto", "back", "open_app", "screenshot", "wait", "done", "answer", "error"),
    *("fail", "noop"),
}

_Move = tuple[str, Action]
"""An action, with the role that made it."""


def add_action_metrics(episode: Episode) -> None:
    """A metric that the source gives under the same name is kept."""
    moves = [
        (message.role, part)
        for message in episode.messages
        for part in message.parts
        if type(part) is Action
    ]
    if not moves:
        return
    own = [action for role, action in moves if role == POLICY_ROLE]
    is_on_screen = bool(episode.frames) or any(action.x is not None for action in own)
    has_price = any(action.price is not None for _, action in moves)
    if has_price or (not is_on_screen and any(one.kind in _BARGAINING for _, one in moves)):
        _count_bargaining(episode, moves, own)
    elif is_on_screen or any(action.kind in _DESKTOP for action in own):
        kinds = Counter(one.kind if one.kind in _DESKTOP else "other" for one in own)
        counts = {f"actions.{kind}": float(count) for kind, count in kinds.items()}
        episode.metrics = counts | episode.metrics


def _count_bargaining(episode: Episode, moves: list[_Move], own: list[Action]) -> None:
    offers = sum(action.price is not None and action.kind != "accept" for action in own)
    episode.metrics = {"offers": float(offers)} | episode.metrics
    if "deal" in episode.metrics or (deal := _deal(episode, moves[-1])) is None:
        return
    is_deal, rule = deal
    episode.metrics["deal"] = float(is_deal)
    if rule:
        episode.inferred = episode.inferred | {"deal": rule}
    if is_deal and "deal_price" not in episode.metrics and (price := _price(moves)) is not None:
        episode.metrics["deal_price"] = price
        episode.inferred = episode.inferred | {"deal_price": "the price that was accepted"}


def _deal(episode: Episode, last: _Move) -> tuple[bool, str | None] | None:
    """Whether there was a deal, with the rule unless the source says so. None if it is open."""
    role, action = last
    ending = episode.info.get("deal_type", "")
    if "deal_price" in episode.metrics or ending.endswith("accepted"):
        return True, episode.inferred.get("deal_price") or episode.inferred.get("deal_type")
    if ending == "timeout" or ending.endswith("rejected"):
        return False, None
    if episode.outcome == "unfinished":
        return None
    if action.kind in ("accept", "reject"):
        return action.kind == "accept", f"its last move is `{action.kind}`"
    # An offer that ends the episode with no answer on record may well have been accepted.
    if episode.outcome == "truncated" or (episode.outcome == "completed" and role != POLICY_ROLE):
        return False, "it ended with no offer accepted"
    return None


def _price(moves: list[_Move]) -> float | None:
    role, last = moves[-1]
    if last.kind != "accept":
        return None
    if last.price is None and len(moves) > 1 and moves[-2][0] != role:
        return moves[-2][1].price
    return last.price
