"""MemAgent: one call per chunk of a document to update a memory, then one call to answer."""

import re
from itertools import groupby
from typing import Any

from rollscope.model import POLICY_ROLE, Episode, Message, Text
from rollscope_backend.analysis.memory_facts import CHUNKS, HAS_ANSWER, Answers
from rollscope_backend.readers.toolkit import chat_templates, fields
from rollscope_backend.readers.toolkit.token_traces import parse_quoted

_PROBLEM = re.compile(r"<problem>(.*?)</problem>", re.DOTALL)
_NO_TEXT = "Only the token ids of this memory update were saved. A tokenizer decodes them."


def is_memagent(sample: dict[str, Any]) -> bool:
    prompt, metadata = sample.get("prompt"), fields.as_mapping(sample.get("metadata"))
    if not isinstance(prompt, str):
        return False
    if "<problem>" in prompt and "<memory>" in prompt:
        return True
    # A sample that failed keeps its bare question.
    has_turns = "turns" in fields.as_mapping(sample.get("train_metadata"))
    return isinstance(metadata.get("context"), str) and (has_turns or not sample.get("response"))


def fill(episode: Episode, sample: dict[str, Any], has_reply: bool) -> None:
    """`prompt` is the answer call's, which holds the last memory and so differs within a group."""
    prompt, metadata = sample["prompt"], fields.as_mapping(sample.get("metadata"))
    problem = _PROBLEM.search(prompt)
    question = (problem[1] if problem else prompt).strip()
    episode.task_text = question
    if context := fields.as_text(metadata.get("context")):
        episode.messages.append(Message("context", [Text(context)]))
    episode.messages.append(Message("user", [Text(question)]))
    episode.info |= fields.texts({"accepted_answers": accepted_answers(sample) or None})
    if not has_reply:
        return
    counts = _generated(episode, sample)
    answer = chat_templates.policy_message(sample["response"])
    answer.metrics = fields.numbers({"tokens": counts[-1] if counts else None})
    for count in counts[:-1]:
        metrics = fields.numbers({"tokens": count})
        episode.messages.append(Message(POLICY_ROLE, [], metrics=metrics, note=_NO_TEXT))
    if len(counts) > 1:
        episode.metrics = episode.metrics | {CHUNKS: len(counts) - 1}
        answers, memory = Answers(accepted_answers(sample), question), last_memory(prompt)
        if memory is not None and not answers.why_untraceable:
            episode.messages[-1].metrics[HAS_ANSWER] = float(answers.occur_in(memory))
    episode.messages += [Message("user", [Text(prompt)]), answer]
    # `response_length` counts the prompts of all turns too, so it is about ten times too large.
    if counts and None not in counts:
        episode.metrics |= fields.numbers({"response_tokens": fields.total(counts)})


def accepted_answers(sample: dict[str, Any]) -> list[str]:
    listed = fields.as_mapping(sample.get("metadata")).get("ground_truth")
    graded = fields.as_mapping(sample.get("reward")).get("gt")
    for given in (listed, sample.get("label"), graded):
        values = given if isinstance(given, list) else [given]
        if answers := [text for value in values if (text := fields.as_text(value))]:
            return answers
    return []


def last_memory(prompt: str) -> str | None:
    """The memory that the answer call was given."""
    start = prompt.find("<memory>", max(prompt.find("</problem>"), 0))
    end = prompt.rfind("</memory>")
    return unframed(prompt[start + len("<memory>") : end]) if 0 <= start < end else None


def unframed(block: str) -> str:
    """The template puts each tag on a line of its own."""
    return block.removeprefix("\n").removesuffix("\n")


def loss_mask(holder: dict[str, Any]) -> list[Any]:
    mask = holder.get("loss_mask")
    return parse_quoted(mask) if isinstance(mask, list) else []


def _generated(episode: Episode, sample: dict[str, Any]) -> list[float | None]:
    """How many tokens the policy wrote in each call."""
    saved = fields.as_mapping(sample.get("train_metadata"))
    if saved.get("turns"):
        return [
            mask.count(1) if (mask := loss_mask(turn)) else fields.number(turn, "response_length")
            for turn in fields.objects(saved, "turns")
        ]
    runs: list[float | None] = [
        len(list(run)) for bit, run in groupby(loss_mask(sample)) if bit == 1
    ]
    episode.inferred["turns"] = (
        "each run of ones in the loss mask is one reply" if runs else "only the answer was saved"
    )
    return runs
