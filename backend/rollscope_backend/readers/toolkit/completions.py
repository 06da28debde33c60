"""A chat completion's choice, as OpenAI's API returns it and Inspect logs it."""

from typing import Any

from rollscope.model import POLICY_ROLE, Episode
from rollscope_backend.readers.toolkit import fields
from rollscope_backend.readers.toolkit.token_traces import add_trace, trace_of


def first_choice(response: dict[str, Any]) -> dict[str, Any]:
    """Empty if there is none."""
    choices = response.get("choices")
    return fields.as_mapping(choices[0]) if isinstance(choices, list) and choices else {}


def add_log_probs(episode: Episode, choice: dict[str, Any]) -> None:
    """As the tokens of the episode's last reply."""
    given = fields.as_mapping(choice.get("logprobs")).get("content")
    tokens = list(map(fields.as_mapping, given)) if isinstance(given, list) else []
    last = sum(message.role == POLICY_ROLE for message in episode.messages) - 1
    texts, log_probs = ([token.get(key) for token in tokens] for key in ("token", "logprob"))
    add_trace(episode, trace_of(texts=texts, log_probs=log_probs, turn=last))
