"""The rollouts that NeMo Gym collects: a Responses request, its response and a reward."""

from collections.abc import Iterator
from typing import Any

from rollscope.model import POLICY_ROLE, Episode, Message, Outcome, Text
from rollscope.reading import Entry, File, ImportOptions, Problem, Reader, Record
from rollscope_backend.readers.formats.nemo.rl import ESTIMATOR
from rollscope_backend.readers.toolkit import chat, chat_templates, fields, group_rules, paths
from rollscope_backend.readers.toolkit.images import ImageLoader, convert_with_images
from rollscope_backend.readers.toolkit.token_traces import trace_of

_REQUEST = "responses_create_params"
_TASK_INDEX = "_ng_task_index"
_OWN_FIELDS = frozenset(
    ("reward", "id", "terminated", "truncated", "expected_answer", _TASK_INDEX, "_ng_rollout_index")
)
_BY_INPUT = "same input within a file; two tasks that share an input cannot be told apart"


class NemoGymReader(Reader):
    name = "nemo-gym"
    title = "NeMo Gym rollouts file"
    estimator = ESTIMATOR

    def recognises(self, file: File) -> bool:
        return any({_REQUEST, "response"} <= row.keys() for row in file.sample)

    def scope(self, file: File) -> str:
        return str(paths.explicit_step_of(file.name))

    def reads_records_alone(self, file: File, options: ImportOptions) -> bool:
        return True

    def read(self, file: File, options: ImportOptions) -> Iterator[Entry | Problem]:
        return convert_with_images(
            file, lambda record, loader: _entry(record, loader, file.name, options)
        )


def _entry(record: Record, loader: ImageLoader, path: str, options: ImportOptions) -> Entry:
    row = record.fields
    request, response = fields.mapping(row, _REQUEST), fields.mapping(row, "response")
    task = group_rules.prompt_hash(request.get("input"))
    asked = chat.prompt(request, "input", loader)
    if instructions := fields.as_text(request.get("instructions")):
        asked.insert(0, Message("system", [Text(instructions)]))
    replies = chat.messages(response, "output", loader)
    reward, metrics = fields.reward(row, "reward", options.reward_key)
    components = list(metrics)
    metrics |= fields.numbers(row, skip=_OWN_FIELDS)
    metrics |= fields.numbers(fields.as_mapping(response.get("usage")))
    index = fields.identifier(row, _TASK_INDEX)
    inferred = {} if index else {"group": _BY_INPUT}
    outcome, stop_reason = _ending(row, response)
    about = {
        "model": response.get("model"),
        "agent": fields.as_mapping(row.get("agent_ref")).get("name"),
        "prediction": row.get("extracted_answer"),
        "error": response.get("error"),
    }
    episode = Episode(
        messages=asked + replies,
        task=task,
        task_text=chat_templates.last_user_text(asked),
        reference=fields.as_text(row.get("expected_answer")),
        group=index or task,
        reward=reward,
        outcome=outcome,
        stop_reason=stop_reason,
        metrics=metrics,
        components=components,
        info=fields.texts(about),
        inferred=inferred,
    )
    paths.infer_step(episode, paths.explicit_step_of(path))
    paths.infer_split(episode, paths.split_of(path))
    _add_traces(episode, fields.objects(response, "output"))
    grouping = f"by `{_TASK_INDEX}`, within each file" if index else _BY_INPUT
    return Entry(episode, record.raw, grouping=grouping, local_group=True)


def _ending(row: dict[str, Any], response: dict[str, Any]) -> tuple[Outcome, str | None]:
    if response.get("error") or response.get("status") == "failed":
        return "error", None
    reason = fields.as_text(fields.as_mapping(response.get("incomplete_details")).get("reason"))
    if reason or response.get("status") == "incomplete":
        return "truncated", "token_limit" if reason == "max_output_tokens" else reason
    if fields.as_flag(row.get("terminated")):
        return "completed", None
    if fields.as_flag(row.get("truncated")):
        return "truncated", None
    last: dict[str, Any] = next(reversed(fields.objects(response, "output")), {})
    ends_in_a_reply = last.get("role") == POLICY_ROLE and last.get("status") == "completed"
    return ("completed" if ends_in_a_reply else "unknown"), None


def _add_traces(episode: Episode, output: list[dict[str, Any]]) -> None:
    """In training, the last item of each model call carries that call's tokens."""
    calls = [item for item in output if item.get("generation_token_ids")]
    turns = sum(message.role == POLICY_ROLE for message in episode.messages)
    for turn, call in enumerate(calls):
        trace = trace_of(
            call["generation_token_ids"],
            log_probs=call.get("generation_log_probs"),
            turn=turn if len(calls) == turns else None,
        )
        if trace:
            episode.traces.append(trace)
