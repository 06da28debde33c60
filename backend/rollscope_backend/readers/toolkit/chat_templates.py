"""Messages from text that a chat template has rendered."""

import re

from rollscope.model import POLICY_ROLE, Message, Part, Reasoning, Text, ToolCall, ToolResult
from rollscope_backend.readers.io.json_memory import parse_embedded
from rollscope_backend.readers.toolkit.fields import as_text

__all__ = ["TURNS_RULE", "last_user_text", "policy_message", "prompt_messages", "reply_messages"]

TURNS_RULE = "split at the role markers in the text; the source record has it in one piece"
"""For `Episode.inferred["turns"]`, where `reply_messages` returns several messages."""

_CHATML = re.compile(r"(?:<\|im_end\|>\n?)?<\|im_start\|>([a-z]+)\n")
_BARE_ROLE = re.compile(r"(?:\A|\n)(system|user|assistant|tool)\n")
_BLOCK_START = re.compile(r"<(think|tool_call)>")
# A policy can write a tool response itself. Only one between role markers came from a tool.
_TOOL_TURN = re.compile(
    r"(?:<\|im_end\|>)?\n?(?:<\|im_start\|>)?(?:user|tool)\n(?=<tool_response>)"
)
_TOOL_TURN_END = re.compile(
    r"</tool_response>((?:<\|im_end\|>)?\n?(?:(?:<\|im_start\|>)?assistant(?:\n|\Z)|\Z))"
)


def prompt_messages(prompt: str) -> list[Message]:
    """Split at ChatML markers, or at the bare role lines left where those were stripped.

    Earlier replies inside a prompt get the role `context`: they are not turns of this episode.
    """
    marker = _CHATML if _CHATML.match(prompt) else _BARE_ROLE
    if not marker.match(prompt):
        return [Message("user", [Text(prompt)])] if prompt else []
    pieces = marker.split(prompt)
    return [
        Message("context" if role == POLICY_ROLE else role, [Text(body)])
        for role, body in zip(pieces[1::2], pieces[2::2], strict=True)
        if body or role != POLICY_ROLE
    ]


def last_user_text(messages: list[Message]) -> str | None:
    """Return the text of the last user message."""
    for message in reversed(messages):
        if message.role == "user":
            return "\n".join(part.text for part in message.parts if isinstance(part, Text)) or None
    return None


def reply_messages(reply: str) -> list[Message]:
    """Split a reply into the policy's messages and the tool results between them."""
    messages = []
    at = 0
    while "<tool_response>" in reply and (start := _TOOL_TURN.search(reply, at)):
        end = _TOOL_TURN_END.search(reply, start.end())
        messages.append(policy_message(reply[at : start.start()]))
        result = reply[start.end() : end.start(1) if end else None]
        messages.append(Message("tool", [ToolResult(result)]))
        at = end.end() if end else len(reply)
    if at < len(reply) or not messages:
        messages.append(policy_message(reply[at:]))
    return messages


def policy_message(text: str) -> Message:
    """Split one turn's text into reasoning, tool calls and text. No character is dropped."""
    parts: list[Part] = []
    at = 0
    # Some templates put the opening tag in the prompt.
    if (close := text.find("</think>")) >= 0 and text.find("<think>", 0, close) < 0:
        at = close + len("</think>")
        parts.append(Reasoning(text[:at]))
    while start := _BLOCK_START.search(text, at):
        if start.start() > at:
            parts.append(Text(text[at : start.start()]))
        closing = f"</{start[1]}>"
        close = text.find(closing, start.end())
        at = len(text) if close < 0 else close + len(closing)
        block = text[start.start() : at]
        parts.append(Reasoning(block) if start[1] == "think" else _tool_call(block))
    if at < len(text) or not parts:
        parts.append(Text(text[at:]))
    return Message(POLICY_ROLE, parts, verbatim=True)


def _tool_call(block: str) -> ToolCall:
    inner = block.removeprefix("<tool_call>").removesuffix("</tool_call>").strip()
    try:
        call = parse_embedded(inner)
    except (ValueError, RecursionError):
        call = None
    if isinstance(call, dict) and isinstance(call.get("name"), str):
        return ToolCall(call["name"], as_text(call.get("arguments")) or "", text=block)
    return ToolCall("", inner, text=block)
