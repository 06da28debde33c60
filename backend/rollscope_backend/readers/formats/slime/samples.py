"""One `Sample.to_dict()` as an episode."""

from typing import Any

from rollscope.model import Episode, Outcome, TokenTrace
from rollscope_backend.readers.formats.slime import memagent
from rollscope_backend.readers.toolkit import chat, chat_templates, fields
from rollscope_backend.readers.toolkit.images import ImageLoader
from rollscope_backend.readers.toolkit.token_traces import add_trace, trace_of

_ENDINGS: dict[str, tuple[Outcome, str | None]] = {
    "completed": ("completed", None),
    "truncated": ("truncated", "token_limit"),
    "failed": ("error", None),
    "aborted": ("unfinished", "aborted"),
    "pending": ("unfinished", None),
}


def episode_of(sample: dict[str, Any], loader: ImageLoader, reward_key: str | None) -> Episode:
    if "reward" not in sample:
        raise fields.missing("reward", sample)
    reward, components = fields.reward(sample, "reward", reward_key)
    graded = fields.as_mapping(sample["reward"])
    # `dataclasses.asdict` with `default=str` writes `Status.COMPLETED`.
    status = (fields.identifier(sample, "status") or "").lower().removeprefix("status.")
    outcome, stop_reason = _ENDINGS.get(status, ("unknown", None))
    episode = Episode(
        reference=fields.as_text(sample.get("label")),
        group=fields.identifier(sample, "group_index"),
        reward=reward,
        outcome=outcome,
        stop_reason=stop_reason,
        success=fields.as_flag(graded.get("acc")),
        metrics=components,
        components=list(components),
        info=fields.texts(
            {"prediction": graded.get("pred"), "rollout_id": sample.get("rollout_id")}
        ),
    )
    if status == "truncated":
        episode.inferred["stop_reason"] = (
            "slime calls a reply truncated when it hits a length limit"
        )
    if fields.as_flag(sample.get("remove_sample")):
        episode.info["removed"] = (
            "It counts in its group's statistics, but is left out of the loss."
        )
    response = fields.text(sample, "response")
    has_reply = bool(response) or outcome in ("completed", "truncated")
    if memagent.is_memagent(sample):
        memagent.fill(episode, sample, has_reply)
        if has_reply:
            _add_memagent_replies(episode, sample)
        return episode
    episode.messages = chat.prompt(sample, "prompt", loader)
    episode.task_text = chat.task_text(episode.messages)
    if has_reply:
        replies = chat_templates.reply_messages(response)
        episode.messages += replies
        if len(replies) > 1:
            episode.inferred["turns"] = chat_templates.TURNS_RULE
        # The mask leaves out tool results. One of all zeros only says that nothing is trained on.
        generated = memagent.loss_mask(sample).count(1) or fields.number(sample, "response_length")
        episode.metrics |= fields.numbers({"response_tokens": generated})
        add_trace(episode, _trace(sample))
    return episode


def _add_memagent_replies(episode: Episode, sample: dict[str, Any]) -> None:
    """Replies only: the prompts repeat the whole document, under mask 0."""
    turns = fields.as_mapping(sample.get("train_metadata")).get("turns")
    if turns and isinstance(turns, list):
        traces = (_trace(fields.as_mapping(saved), turn) for turn, saved in enumerate(turns))
        episode.traces = [trace for trace in traces if trace]
    elif sample.get("loss_mask"):
        add_trace(episode, _trace(sample), replies_only=True)


def _trace(saved: dict[str, Any], turn: int | None = None) -> TokenTrace | None:
    """The loss mask and the log-probs cover the last `response_length` token ids."""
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
