"""Giving a MemAgent episode the text that its record holds only as token ids."""

import re
import unicodedata
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from rollscope.model import POLICY_ROLE, Episode, Message, Text
from rollscope.reader_kinds import TokenDecoder, TokenizerMismatchError
from rollscope_backend.analysis import memory_facts
from rollscope_backend.readers.formats.slime import memagent
from rollscope_backend.readers.toolkit import chat_templates, fields
from rollscope_backend.tokenizer import UNKNOWN

_BETWEEN = re.compile(r"</memory>\s*<section>")
_QUOTED = 60
_ANCHOR = 200
_LARGEST_ID = 2**32


@dataclass(frozen=True)
class Call:
    prompt: list[int]
    reply: list[int]


def calls_of(sample: dict[str, Any]) -> list[Call]:
    """Empty unless the ids of every call are whole."""
    turns = fields.as_mapping(sample.get("train_metadata")).get("turns")
    if turns and isinstance(turns, list):
        calls = [call for turn in turns if (call := _call(fields.as_mapping(turn)))]
        return calls if len(calls) == len(turns) else []
    whole, mask = _call(sample), memagent.loss_mask(sample)
    if whole is None or len(mask) != len(whole.reply):
        return []
    calls, prompt, at = [], whole.prompt, 0
    for is_reply, run in groupby(mask, lambda bit: bit == 1):
        ids = whole.reply[at : (at := at + len(list(run)))]
        if is_reply:
            calls.append(Call(prompt, ids))
        else:
            prompt = ids
    return calls


def check_reply(sample: dict[str, Any], tokenizer: TokenDecoder) -> bool:
    """Check a sample of one call. Return False if it offers nothing to check."""
    call, response = _call(sample), sample.get("response")
    if call is None or not call.reply or not isinstance(response, str) or not response.strip():
        return False
    _expect("reply", response, call.reply, tokenizer)
    return True


def decode(episode: Episode, sample: dict[str, Any], tokenizer: TokenDecoder) -> bool:
    """As `TokenIdReader.decode`, for a parsed sample."""
    calls = calls_of(sample)
    turns = [message for message in episode.messages if message.role == POLICY_ROLE]
    if len(calls) < 2 or len(calls) != len(turns):
        return False
    question = episode.task_text or ""
    # A short reply alone proves little: byte-level vocabularies agree on single characters.
    _expect("final reply", sample.get("response") or "", calls[-1].reply, tokenizer)
    _expect("question", question, calls[-1].prompt, tokenizer)

    replies = [_reply(call.reply, tokenizer) for call in calls[:-1]]
    blocks = [_blocks(tokenizer.decode(call.prompt)) for call in calls[:-1]]
    passed_on = [*(memory for memory, _ in blocks[1:]), memagent.last_memory(sample["prompt"])]
    answers = memory_facts.Answers(memagent.accepted_answers(sample), question)

    def mark(text: str) -> dict[str, float]:
        found = answers.occur_in(text)
        return {} if answers.why_untraceable else {memory_facts.HAS_ANSWER: float(found)}

    messages = [Message("user", [Text(question)])]
    memory = blocks[0][0] or ""
    for chunk, reply in enumerate(replies):
        section, used = blocks[chunk][1], passed_on[chunk]
        # An empty reply keeps the memory, but only the next prompt tells what was really used.
        memory = (reply.strip() or memory) if used is None else used
        update = chat_templates.policy_message(reply)
        update.metrics = turns[chunk].metrics | mark(memory)
        place = f"Chunk {chunk + 1:,} of {len(replies):,}"
        messages += [Message("context", [Text(section)], metrics=mark(section), note=place), update]
        if memory.strip() != reply.strip():
            note = "The memory that was passed on, which is not the reply."
            messages.append(Message("memory", [Text(memory)], note=note))
    if rest := _unread(sample, [section for _, section in blocks]):
        note = "The rest of the document, which no call was given."
        messages.append(Message("context", [Text(rest)], metrics=mark(rest), note=note))
    episode.messages = [*messages, Message("user", [Text(sample["prompt"])]), turns[-1]]
    episode.info = episode.info | {"tokenizer": tokenizer.name}
    _trace_answer(episode, sample, answers)
    return True


def _trace_answer(episode: Episode, sample: dict[str, Any], answers: memory_facts.Answers) -> None:
    updates = [message for message in episode.messages if message.role == POLICY_ROLE][:-1]
    stale = {
        memory_facts.CAPTURED_AT,
        memory_facts.LOST_AT,
        *map(memory_facts.metric_of, memory_facts.FATES),
    }
    metrics = {name: value for name, value in episode.metrics.items() if name not in stale}
    metrics[memory_facts.DECODED] = len(updates)
    if answers.why_untraceable:
        episode.metrics = metrics | {memory_facts.metric_of("untraceable"): 1.0}
        episode.info["untraceable"] = answers.why_untraceable
        return
    # With `--reward-key`, the episode's reward need not be the grader's score.
    score = fields.as_number(fields.as_mapping(sample.get("reward")).get("score", episode.reward))
    is_right = None if score is None or score != score else score > 0.5
    found = memory_facts.fact_metrics(
        [bool(one.metrics[memory_facts.HAS_ANSWER]) for one in updates], is_right
    )
    episode.metrics = metrics | found
    shown = memory_facts.LOST_AT if memory_facts.LOST_AT in found else memory_facts.CAPTURED_AT
    rule = {
        shown if shown in found else memory_facts.metric_of("never_captured"): memory_facts.RULE
    }
    episode.inferred = {k: v for k, v in episode.inferred.items() if k not in stale} | rule


def _call(holder: dict[str, Any]) -> Call | None:
    ids, length = holder.get("tokens"), holder.get("response_length")
    if length is None and memagent.loss_mask(holder):
        length = len(memagent.loss_mask(holder))
    if not isinstance(ids, list) or not isinstance(length, int) or not 0 <= length <= len(ids):
        return None
    if set(map(type, ids)) != {int} or min(ids) < 0 or max(ids) >= _LARGEST_ID:
        return None
    return Call(ids[: len(ids) - length], ids[len(ids) - length :])


def _reply(ids: list[int], tokenizer: TokenDecoder) -> str:
    """Without the token that ended it."""
    end = len(ids)
    while end and tokenizer.is_special(ids[end - 1]):
        end -= 1
    return tokenizer.decode(ids[:end])


def _blocks(prompt: str) -> tuple[str | None, str]:
    """The memory and the section of an update's prompt. Under another template, all is section."""
    start = prompt.find("<memory>", max(prompt.find("</problem>"), 0))
    between, end = _BETWEEN.search(prompt, max(start, 0)), prompt.rfind("</section>")
    if start < 0 or between is None or end < between.end():
        return memagent.last_memory(prompt), prompt
    memory = prompt[start + len("<memory>") : between.start()]
    return memagent.unframed(memory), memagent.unframed(prompt[between.end() : end])


def _unread(sample: dict[str, Any], sections: list[str]) -> str:
    """Chunks beyond the limit are dropped with no flag, so only the document shows it."""
    context = fields.as_text(fields.as_mapping(sample.get("metadata")).get("context")) or ""
    tail = sections[-1].rstrip(UNKNOWN).rstrip()[-_ANCHOR:].rpartition(UNKNOWN)[2].lstrip()
    if not tail or context.rstrip().endswith(tail):
        return ""
    # Documents repeat themselves, so the place nearest to the length that was read counts.
    read = sum(map(len, sections))
    ends = [found.end() for found in re.finditer(re.escape(tail), context)]
    return context[min(ends, key=lambda end: abs(end - read)) :] if ends else ""


def _expect(what: str, known: str, ids: list[int], tokenizer: TokenDecoder) -> None:
    wanted, decoded = _squashed(known), tokenizer.decode(ids)
    if wanted not in _squashed(decoded) and wanted not in _squashed(
        tokenizer.decode(ids, skip_special_tokens=True)  # As an inference server returns a reply.
    ):
        raise TokenizerMismatchError(
            f"the {what} is {known[:_QUOTED]!r}, but its ids decode to {decoded[:_QUOTED]!r}"
        )


def _squashed(text: str) -> str:
    """Servers differ over spaces and half characters, and tokenizers normalise."""
    return "".join(unicodedata.normalize("NFKC", text).replace(UNKNOWN, "").split())
