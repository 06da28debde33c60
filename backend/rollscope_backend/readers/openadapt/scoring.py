"""How OpenAdapt scores and ends an attempt."""

from typing import Any

from rollscope.model import Episode, Estimator

ESTIMATOR = Estimator(std="population", epsilon=1e-8)
PASS_MARK = 0.5
PASS_RULE = f"the collector's rule: a score of at least {PASS_MARK}"


def end_by_last_action(episode: Episode, kind: str | None) -> bool:
    """Set the outcome if the agent itself ended the episode, and say whether it did."""
    if kind not in ("done", "answer", "error"):
        return False
    episode.outcome = "error" if kind == "error" else "completed"
    episode.inferred["outcome"] = f"its last action is `{kind}`"
    return True


def withdraw_placeholder(episode: Episode, error_type: Any) -> None:
    """When the machine or the evaluator fails, OpenAdapt writes a 0 that is not a score."""
    if error_type in ("infrastructure", "evaluation") and not episode.reward:
        episode.reward = episode.success = None
        episode.outcome, episode.stop_reason = "error", f"{error_type}_error"
        episode.metrics.pop("score", None)
        for name in ("outcome", "stop_reason", "success"):
            episode.inferred.pop(name, None)
        episode.inferred["reward"] = f"unscored, since the 0 stands in for an {error_type} error"
        for message in episode.messages:
            message.reward = None
