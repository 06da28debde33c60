"""A sample's token traces. Its mask and log-probs cover the last `response_length` ids."""

from typing import Any

from rollscope.model import Episode, TokenTrace
from rollscope_backend.readers.toolkit import fields
from rollscope_backend.readers.toolkit.token_traces import add_trace, trace_of


def add_response(episode: Episode, sample: dict[str, Any]) -> None:
    add_trace(episode, _trace(sample))


def add_memagent_replies(episode: Episode, sample: dict[str, Any]) -> None:
    """Replies only: the prompts repeat the whole document, under mask 0."""
    turns = fields.as_mapping(sample.get("train_metadata")).get("turns")
    if turns and isinstance(turns, list):
        traces = (_trace(fields.as_mapping(saved), turn) for turn, saved in enumerate(turns))
        episode.traces = [trace for trace in traces if trace]
    elif sample.get("loss_mask"):
        add_trace(episode, _trace(sample), replies_only=True)


def _trace(saved: dict[str, Any], turn: int | None = None) -> TokenTrace | None:
    stated = fields.as_number(saved.get("response_length"))
    length = int(stated) if stated is not None and stated.is_integer() else None
    return trace_of(
        # With no length, nothing says where the prompt ends.
        None if length is None else saved.get("tokens"),
        loss_mask=saved.get("loss_mask"),
        log_probs=saved.get("rollout_log_probs"),
        turn=turn,
        last=length,
    )
