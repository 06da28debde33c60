"""An episode's logged advantage, where the trainer wrote one for each token."""

from collections.abc import Sequence

from rollscope.model import Episode

MEAN_RULE = "the mean over the policy's tokens, whose logged advantages differ"


def set_from_tokens(episode: Episode, values: Sequence[float]) -> None:
    if not values:
        return
    if min(values) == max(values):
        episode.logged_advantage = values[0]
    else:
        episode.logged_advantage = sum(values) / len(values)
        episode.inferred["logged_advantage"] = MEAN_RULE
