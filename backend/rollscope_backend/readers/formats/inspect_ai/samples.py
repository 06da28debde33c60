"""One epoch of one sample, as an episode."""

from typing import Any

from rollscope.errors import BadInputError
from rollscope.model import POLICY_ROLE, Episode, Message, Outcome
from rollscope.reading import Entry, ImportOptions, Record
from rollscope_backend.readers.formats.inspect_ai.scores import add_scores
from rollscope_backend.readers.toolkit import chat, fields
from rollscope_backend.readers.toolkit.images import ImageLoader

_ATTACHMENT = "attachment://"
_GROUPING = "by sample `id`, within each log"
_LIMITS = {"message": "turn_limit", "context": "token_limit", "operator": "operator"}


def entry_of(
    record: Record, log: dict[str, Any], loader: ImageLoader, options: ImportOptions
) -> Entry:
    sample, spec = record.fields, fields.as_mapping(log.get("eval"))
    name, epoch = fields.identifier(sample, "id"), fields.integer(sample, "epoch")
    if name is None:
        raise BadInputError("the sample has no `id`")
    messages = _transcript(sample, loader)
    choice = chat.first_choice(fields.as_mapping(sample.get("output")))
    outcome, stop_reason = _ending(sample, choice)
    usage = fields.as_mapping(sample.get("model_usage")).get(str(spec.get("model")))
    times = {key: sample.get(key) for key in ("total_time", "working_time")}
    error = fields.as_mapping(sample.get("error")).get("message") or sample.get("error")
    episode = Episode(
        messages=messages,
        split="eval",
        task=f"{spec['task']}/{name}" if spec else None,
        task_text=chat.task_text(messages),
        reference=fields.as_text(sample.get("target") or None),
        group=name,
        outcome=outcome,
        stop_reason=stop_reason,
        metrics=fields.numbers(fields.as_mapping(usage) | times),
        info=fields.texts({"model": spec.get("model"), "epoch": epoch, "error": error}),
        inferred={"split": "an Inspect log is an evaluation"},
    )
    chat.add_log_probs(episode, choice)
    return Entry(
        episode,
        record.raw,
        record.line,
        identity=fields.json_bytes([name, epoch]),
        grouping=_GROUPING if log else "by sample `id`, since the log's header is missing",
        local_group=bool(log),
        notes=add_scores(episode, sample, log, options.reward_key),
    )


def _transcript(sample: dict[str, Any], loader: ImageLoader) -> list[Message]:
    attachments = fields.mapping(sample, "attachments")
    given = {key: _resolved(sample.get(key), attachments) for key in ("input", "messages")}
    if not (items := fields.objects(given, "messages")):
        return chat.prompt(given, "input", loader)
    # Replies that came with the data set are examples, and not this model's turns.
    for item in items:
        if item.get("role") == POLICY_ROLE and item.get("source") == "input":
            item["role"] = "context"
    return chat.messages(given, "messages", loader)


def _resolved(value: Any, attachments: dict[str, Any]) -> Any:
    if isinstance(value, str) and value.startswith(_ATTACHMENT):
        return attachments.get(value.removeprefix(_ATTACHMENT), value)
    if isinstance(value, list):
        return [_resolved(item, attachments) for item in value]
    if isinstance(value, dict):
        return {key: _resolved(item, attachments) for key, item in value.items()}
    return value


def _ending(sample: dict[str, Any], choice: dict[str, Any]) -> tuple[Outcome, str | None]:
    if sample.get("error"):
        return "error", None
    if limit := fields.mapping(sample, "limit"):
        kind = fields.identifier(limit, "type") or "custom"
        return "truncated", _LIMITS.get(kind, f"{kind}_limit")
    if choice.get("stop_reason") in ("max_tokens", "model_length", "length"):
        return "truncated", "token_limit"
    if choice.get("stop_reason") == "content_filter":
        return "truncated", "content_filter"
    return "completed", None
