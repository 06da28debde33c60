"""Episodes as chat messages in OpenAI's shape, for fine-tuning and preference training."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import count
from typing import Any

import msgspec

from rollscope.model import POLICY_ROLE, Episode, Message, Reasoning, ToolCall, ToolResult
from rollscope.text import text_of_message, text_of_part
from rollscope_backend.services.export.loader import ExportItem

Chat = list[dict[str, Any]]

_KEPT_ROLES = ("system", "developer", "tool")
_SURROGATE = re.compile("[\ud800-\udfff]")


def chat(episodes: Iterable[ExportItem]) -> Iterator[bytes]:
    for one in episodes:
        prompt, reply = conversation(one.episode())
        if reply:
            yield _line({"messages": prompt + reply, "id": one.id, "reward": one.summary.reward})


def pairs(episodes: Iterator[ExportItem]) -> Iterator[bytes]:
    """Build pairs. Each group's best episode comes first, then its worst."""
    for best, worst in zip(episodes, episodes, strict=True):
        prompt, chosen = conversation(best.episode())
        other_prompt, rejected = conversation(worst.episode())
        if chosen and rejected and chosen != rejected and prompt == other_prompt:
            yield _line(
                {
                    "prompt": prompt,
                    "chosen": chosen,
                    "rejected": rejected,
                    "chosen_reward": best.summary.reward,
                    "rejected_reward": worst.summary.reward,
                    "chosen_id": best.id,
                    "rejected_id": worst.id,
                    "group": best.group,
                    "train_step": best.summary.train_step,
                }
            )


def conversation(episode: Episode) -> tuple[Chat, Chat]:
    """What precedes the policy's first turn, and the rest up to its last.

    Both are empty unless all its turns were saved, since a gap would teach it to say nothing.
    """
    turns = [message for message in episode.messages if message.role == POLICY_ROLE]
    if not all(turn.parts for turn in turns) or not any(map(text_of_message, turns)):
        return [], []
    calls = _ToolCallIds()
    messages: Chat = []
    for message in episode.messages:
        is_turn = message.role == POLICY_ROLE
        messages += [_turn(message, calls)] if is_turn else _other_messages(message, calls)
    places = [place for place, one in enumerate(messages) if one["role"] == POLICY_ROLE]
    prompt, task = messages[: places[0]], episode.task_text
    if task and not any(one["role"] == "user" for one in prompt):
        prompt.append({"role": "user", "content": task})
    return prompt, messages[places[0] : places[-1] + 1]


class _ToolCallIds:
    """Trainers need ids on calls and results. Missing ones are made up, and matched in order."""

    def __init__(self) -> None:
        self._numbers = count(1)
        self.open: list[str] = []

    def add_call(self, call: ToolCall) -> dict[str, Any]:
        self.open.append(call.call_id or f"call_{next(self._numbers)}")
        function = {"name": call.name, "arguments": call.arguments}
        return {"id": self.open[-1], "type": "function", "function": function}

    def match_result(self, call_id: str | None) -> dict[str, str]:
        call_id = call_id or next(iter(self.open), None)
        if call_id in self.open:
            self.open.remove(call_id)
        return {"tool_call_id": call_id} if call_id else {}


def _turn(message: Message, calls: _ToolCallIds) -> dict[str, Any]:
    calls.open.clear()
    if message.verbatim:
        return {"role": POLICY_ROLE, "content": text_of_message(message)}
    said = (part for part in message.parts if not isinstance(part, Reasoning | ToolCall))
    turn: dict[str, Any] = {"role": POLICY_ROLE, "content": _joined(map(text_of_part, said))}
    if thought := _joined(part.text for part in message.parts if isinstance(part, Reasoning)):
        turn["reasoning_content"] = thought
    if asked := [calls.add_call(part) for part in message.parts if isinstance(part, ToolCall)]:
        turn["tool_calls"] = asked
    return turn


def _other_messages(message: Message, calls: _ToolCallIds) -> Chat:
    results = [part for part in message.parts if isinstance(part, ToolResult)]
    role = message.role if message.role in _KEPT_ROLES else "user"
    if message.verbatim and not (results and calls.open):
        results, text = [], text_of_message(message)
    else:
        text = _joined(text_of_part(p) for p in message.parts if not isinstance(p, ToolResult))
    if role == "tool" and (results or text.lstrip().startswith("<tool_response>")):
        role = "user"  # A chat template would wrap it in those tags a second time.
    found: Chat = [
        {"role": "tool", "content": result.text} | calls.match_result(result.call_id)
        for result in results
    ]
    if text:
        found.append(
            {"role": role, "content": text} | (calls.match_result(None) if role == "tool" else {})
        )
    return found


def _joined(texts: Iterable[str]) -> str:
    return "\n".join(filter(None, texts))


def _line(record: dict[str, Any]) -> bytes:
    try:
        return msgspec.json.encode(record) + b"\n"
    except UnicodeEncodeError:  # Arrow and tokenizers refuse half a surrogate pair.
        return _SURROGATE.sub("\ufffd", json.dumps(record, ensure_ascii=False)).encode() + b"\n"
