"""SkyRL's evaluation dumps: `dumped_evals/global_step_{N}_evals/{source}.jsonl`."""

import re
from collections.abc import Iterator

from rollscope.model import POLICY_ROLE, Episode, Estimator, Message, Outcome, Text, ToolResult
from rollscope.reading import Entry, File, ImportOptions, Problem, Reader, Record, convert_each
from rollscope_backend.readers.toolkit import chat_templates, fields, group_rules, paths

_NEXT_MESSAGE = re.compile(r"(?<=<\|im_end\|>)\n?<\|im_start\|>([a-z]+)\n")
_ENDINGS: dict[str | None, tuple[Outcome, str | None]] = {
    "stop": ("completed", None),
    "length": ("truncated", "token_limit"),
    "abort": ("error", "aborted"),
    "error": ("error", None),
}


class SkyRlReader(Reader):
    name = "skyrl"
    title = "SkyRL evaluation dump"
    estimator = Estimator(alone="reward")

    def recognises(self, file: File) -> bool:
        return any({"input_prompt", "output_response"} <= row.keys() for row in file.sample)

    def companions(self, file: File) -> Iterator[File]:
        return filter(None, [file.sibling("aggregated_results.jsonl")])

    def scope(self, file: File) -> str:
        return str(paths.explicit_step_of(file.name))

    def reads_records_alone(self, file: File, options: ImportOptions) -> bool:
        return True

    def read(self, file: File, options: ImportOptions) -> Iterator[Entry | Problem]:
        step = paths.explicit_step_of(file.name)
        return convert_each(file, lambda record: _entry(record, step, options))


def _entry(record: Record, step: int | None, options: ImportOptions) -> Entry:
    row = record.fields
    prompt = fields.text(row, "input_prompt")
    asked = chat_templates.prompt_messages(prompt)
    replies = _replies(fields.text(row, "output_response"))
    if "score" not in row:
        raise fields.missing("score", row)
    reward, components = fields.reward(row, "score", options.reward_key)
    inferred = {"group": group_rules.SAME_PROMPT_RULE}
    if step is not None:
        inferred["train_step"] = paths.STEP_RULE
    if len(replies) > 1:
        inferred["turns"] = chat_templates.TURNS_RULE
    stated = fields.as_text(row.get("stop_reason"))
    outcome, stop_reason = _ENDINGS.get(stated, ("unknown", stated))
    if outcome == "error" and not row["output_response"]:
        replies = []
    extras = fields.as_mapping(row.get("env_extras"))
    grading = fields.as_mapping(extras.get("reward_spec") or extras.get("reward_model"))
    about = {"environment": row.get("env_class"), "data_source": row.get("data_source")}
    episode = Episode(
        messages=asked + replies,
        train_step=step,
        split="eval",
        task=group_rules.prompt_hash(prompt),
        task_text=chat_templates.last_user_text(asked),
        reference=fields.as_text(grading.get("ground_truth")),
        group=group_rules.prompt_hash(prompt),
        reward=reward,
        outcome=outcome,
        stop_reason=stop_reason,
        metrics=components,
        components=list(components),
        info=fields.texts(about),
        inferred=inferred,
    )
    # Each data source has its own file.
    return Entry(episode, record.raw, grouping=group_rules.SAME_PROMPT_RULE, local_group=True)


def _replies(text: str) -> list[Message]:
    """Special tokens are kept, so ChatML shows where the environment spoke."""
    first, *rest = _NEXT_MESSAGE.split(text)
    messages = [chat_templates.policy_message(first)]
    for role, body in zip(rest[::2], rest[1::2], strict=True):
        if role != POLICY_ROLE:
            is_result = role == "tool" or body.startswith("<tool_response>")
            part = ToolResult(body) if is_result else Text(body)
            messages.append(Message("tool" if is_result else "environment", [part]))
        elif body:
            messages.append(chat_templates.policy_message(body))
    return messages
