"""Messages out of chat-style lists of objects that have a `role`."""

import math
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from rollscope.errors import BadInputError
from rollscope.model import (
    POLICY_ROLE,
    Action,
    Json,
    Message,
    Part,
    Reasoning,
    Text,
    ToolCall,
    ToolResult,
)
from rollscope_backend.readers import fields, flat_text
from rollscope_backend.readers.pictures import Pictures

_TYPED: dict[str, type[Part]] = {
    "text": Text,
    "reasoning": Reasoning,
    "tool_call": ToolCall,
    "tool_result": ToolResult,
    "action": Action,
    "json": Json,
}
_POLICY_NAMES = (POLICY_ROLE, "ai", "gpt", "model", "agent")


def messages(holder: dict[str, Any], name: str, pictures: Pictures) -> list[Message]:
    """The list `holder[name]`, in OpenAI's chat style or with typed `parts`."""
    found = []
    for index, item in enumerate(fields.objects(holder, name)):
        try:
            found.append(_message(item, pictures))
        except BadInputError as error:
            raise BadInputError(f"{name}[{index}]: {error}") from None
    return found


def prompt(holder: dict[str, Any], name: str, pictures: Pictures) -> list[Message]:
    """A prompt as text or as a list. Replies inside it are context, not turns of this episode."""
    if not isinstance(holder.get(name), list):
        return flat_text.prompt_messages(fields.text(holder, name))
    return [
        Message("context", message.parts) if message.role == POLICY_ROLE else message
        for message in messages(holder, name, pictures)
    ]


def question(transcript: list[Message]) -> str | None:
    """The last thing that the user said before the policy's first turn."""
    first_turn = next((n for n, one in enumerate(transcript) if one.role == POLICY_ROLE), None)
    return flat_text.question_of(transcript[:first_turn])


def picture_paths(items: Any) -> Iterator[Any]:
    """Where the image parts of a list of messages say that their pictures are."""
    for item in items if isinstance(items, list) else ():
        message = fields.as_mapping(item)
        parts = message.get("parts") or message.get("content")
        for part in parts if isinstance(parts, list) else ():
            if isinstance(part, dict) and (place := _picture_place(part)):
                yield place[0][place[1]]


def _message(item: dict[str, Any], pictures: Pictures) -> Message:
    role = fields.text(item, "role").lower()
    role = POLICY_ROLE if role in _POLICY_NAMES else role
    message = Message(role, _content(item, role, pictures))
    if role == POLICY_ROLE:
        thought = fields.as_text(item.get("reasoning_content") or item.get("reasoning"))
        calls = _tool_calls(item)
        if thought or calls:
            message.parts = [*([Reasoning(thought)] if thought else []), *message.parts, *calls]
        else:
            message.verbatim = isinstance(item.get("content"), str) and not item.get("parts")
        message.reward = fields.number(item, "reward")
    message.metrics = fields.numbers(fields.mapping(item, "metrics"))
    return message


def _content(item: dict[str, Any], role: str, pictures: Pictures) -> list[Part]:
    if item.get("parts"):
        return [part for one in fields.objects(item, "parts") for part in _typed(one, pictures)]
    content = item.get("content")
    parts: list[Part] = []
    for block in content if isinstance(content, list) else [content]:
        parts += _block(block, role, pictures)
    if role not in ("tool", "function"):
        return parts
    name, call_id = fields.as_text(item.get("name")), fields.as_text(item.get("tool_call_id"))
    failed = bool(fields.as_flag(item.get("is_error")))
    return [
        ToolResult(part.text, name, call_id, failed) if isinstance(part, Text | Json) else part
        for part in parts or [Text("")]
    ]


def _block(block: Any, role: str, pictures: Pictures) -> list[Part]:
    if block is None or block == "":
        return []
    if isinstance(block, str):
        return flat_text.policy_message(block).parts if role == POLICY_ROLE else [Text(block)]
    if isinstance(block, dict):
        if block.get("type") in ("text", "input_text", "output_text"):
            return _block(fields.text(block, "text"), role, pictures)
        if _picture_place(block):
            return _picture(block, pictures)
    return [Json(fields.as_text(block) or "")]


def _typed(part: dict[str, Any], pictures: Pictures) -> list[Part]:
    kind = fields.text(part, "type")
    if kind == "image":
        fields.text(part, "source")
        return _picture(part, pictures)
    if kind not in _TYPED:
        raise fields.wrong("type", f"one of {', '.join(_TYPED)}, image", kind)
    if kind == "json" and "value" in part:
        part = part | {"text": fields.as_source(part["value"]).decode()}
    if kind == "tool_call":
        part = part | {"arguments": fields.as_text(part.get("arguments")) or ""}
    try:
        typed = msgspec.convert(part, _TYPED[kind])
    except (msgspec.ValidationError, ValueError, OverflowError) as error:
        raise BadInputError(f"a part of type {kind} is malformed ({error})") from None
    if not isinstance(typed, Action):
        return [typed]
    if not all(0 < size < math.inf for size in typed.viewport or ()):
        raise fields.wrong("viewport", "a width and a height", part["viewport"])
    return [replace(typed, kind=typed.kind.lower())]


def _picture_place(part: dict[str, Any]) -> tuple[dict[str, Any], str] | None:
    if part.get("type") not in ("image", "image_url", "input_image"):
        return None
    places = [(part, "source"), (part, "image"), (part, "image_url")]
    places.append((fields.as_mapping(part.get("image_url")), "url"))
    return next(((holder, key) for holder, key in places if isinstance(holder.get(key), str)), None)


def _picture(part: dict[str, Any], pictures: Pictures) -> list[Part]:
    """A picture on the web or on the trainer's own disk is named, and never fetched."""
    place = _picture_place(part)
    if place is None:
        return []
    where = place[0][place[1]]
    if "://" in where[:10] or (where.startswith("/") and not where.startswith("/9j/")):
        return [Json(fields.as_source(where).decode(), "picture, not fetched")]
    image = pictures.embedded_or_named(*place, "a picture in a message")
    return [image or Json("null", "picture, not readable")]


def _tool_calls(item: dict[str, Any]) -> list[Part]:
    calls: list[Part] = []
    for call in fields.objects(item, "tool_calls") if item.get("tool_calls") else ():
        function = fields.mapping(call, "function") or call
        name, arguments = (fields.as_text(function.get(key)) or "" for key in ("name", "arguments"))
        calls.append(ToolCall(name, arguments, fields.as_text(call.get("id"))))
    return calls
