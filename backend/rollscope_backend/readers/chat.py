"""Messages out of chat-style lists: OpenAI's chat and Responses shapes, and Anthropic's."""

import math
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from rollscope import wire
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
_ROLES = dict.fromkeys(_POLICY_NAMES, POLICY_ROLE) | {
    "human": "user",
    "developer": "system",
    "function": "tool",
    "observation": "tool",
}
_CALL_BLOCKS = ("tool_use", "server_tool_use", "mcp_tool_use")
_THOUGHT_BLOCKS = ("thinking", "reasoning", "redacted_thinking")


def messages(holder: dict[str, Any], name: str, pictures: Pictures) -> list[Message]:
    """The list `holder[name]`, in any of the shapes, or with typed `parts`.

    The Responses API lists one reply's reasoning, text and calls as separate items. Those are
    joined, so that a turn is a model call in every shape.
    """
    found: list[Message] = []
    has_spoken = False
    for index, item in enumerate(fields.objects(holder, name)):
        is_bare = _is_bare_item(item)
        try:
            message = _bare_item(item, pictures) if is_bare else _message(item, pictures)
        except BadInputError as error:
            raise BadInputError(f"{name}[{index}]: {error}") from None
        same_role = bool(found) and found[-1].role == message.role == POLICY_ROLE
        if same_role and (not has_spoken or (is_bare and item["type"] != "reasoning")):
            last = found[-1]
            last.parts, last.verbatim = [*last.parts, *message.parts], False
            last.reward = fields.total((last.reward, message.reward))
            last.metrics = last.metrics | message.metrics
            has_spoken = has_spoken or not is_bare
        else:
            found.append(message)
            has_spoken = not is_bare
    return found


def system(holder: dict[str, Any], pictures: Pictures) -> list[Message]:
    """The system prompt that Anthropic and the Responses API keep beside the list."""
    given = holder.get("system") or holder.get("instructions")
    return [_message({"role": "system", "content": given}, pictures)] if given else []


def is_message(item: Any) -> bool:
    return isinstance(item, dict) and (
        "role" in item or {"from", "value"} <= item.keys() or _is_bare_item(item)
    )


def is_reply(item: Any) -> bool:
    """Whether an item of a list is the policy's."""
    if not is_message(item):
        return False
    if _is_bare_item(item):
        return not item["type"].endswith("_output")
    return str(item.get("role", item.get("from"))).lower() in _POLICY_NAMES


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
    if "role" not in item and "from" in item:  # ShareGPT
        item = item | {"role": item["from"], "content": item.get("value")}
    role = fields.text(item, "role").lower()
    role = _ROLES.get(role, role)
    message = Message(role, _content(item, role, pictures))
    # Anthropic sends tool results as the user, who did not write them.
    if role == "user" and _holds_only_results(item.get("content")):
        message.role = "tool"
    if role == POLICY_ROLE:
        thought = fields.as_text(item.get("reasoning_content") or item.get("reasoning"))
        calls = _tool_calls(item)
        if isinstance(refusal := item.get("refusal"), str) and not message.parts:
            message.parts = [Text(refusal)]
        if thought or calls:
            message.parts = [*([Reasoning(thought)] if thought else []), *message.parts, *calls]
        else:
            message.verbatim = isinstance(item.get("content"), str) and not item.get("parts")
        message.reward = fields.number(item, "reward")
    message.metrics = fields.numbers(fields.mapping(item, "metrics"))
    return message


def _holds_only_results(content: Any) -> bool:
    blocks = content if isinstance(content, list) else []
    return bool(blocks) and all(fields.as_mapping(b).get("type") == "tool_result" for b in blocks)


def _is_bare_item(item: dict[str, Any]) -> bool:
    """An item of the Responses API that has no role."""
    kind = item.get("type")
    return (
        item.get("role") is None
        and isinstance(kind, str)
        and (kind == "reasoning" or kind.endswith(("_call", "_call_output")))
    )


def _bare_item(item: dict[str, Any], pictures: Pictures) -> Message:
    kind, call_id = item["type"], fields.as_text(item.get("call_id") or item.get("id"))
    if kind == "reasoning":
        return Message(POLICY_ROLE, _thought(item))
    if kind.endswith("_output"):
        result = {"content": item.get("output"), "tool_call_id": call_id}
        return Message("tool", _content(result, "tool", pictures))
    name = fields.as_text(item.get("name")) or kind.removesuffix("_call")
    given = (item.get(key) for key in ("arguments", "input", "action", "code", "queries"))
    arguments = fields.as_text(next((one for one in given if one is not None), ""))
    return Message(POLICY_ROLE, [ToolCall(name, arguments or "", call_id)])


def _thought(block: dict[str, Any]) -> list[Part]:
    """The reasoning itself, else its summary. Encrypted reasoning is only said to be there."""
    names = ("summary",) if block.get("redacted") else ("thinking", "reasoning", "text", "content")
    for given in map(block.get, (*names, "summary")):
        pieces = given if isinstance(given, list) else [given]
        texts = [one.get("text") if isinstance(one, dict) else one for one in pieces]
        if text := "\n\n".join(one for one in texts if isinstance(one, str) and one):
            return [Reasoning(text)]
    return [Json("null", "reasoning, not disclosed")]


def _content(item: dict[str, Any], role: str, pictures: Pictures) -> list[Part]:
    if item.get("parts"):
        return [part for one in fields.objects(item, "parts") for part in _typed(one, pictures)]
    content = item.get("content")
    parts: list[Part] = []
    for block in content if isinstance(content, list) else [content]:
        parts += _block(block, role, pictures)
    if role != "tool":
        return parts
    name = fields.as_text(item.get("name") or item.get("function"))
    call_id = fields.as_text(item.get("tool_call_id") or item.get("tool_use_id"))
    failed = bool(fields.as_flag(item.get("is_error")))
    if error := fields.as_mapping(item.get("error")):  # Inspect
        parts, failed = [*parts, Text(fields.as_text(error.get("message", error)) or "")], True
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
        kind = block.get("type")
        if kind in ("text", "input_text", "output_text"):
            return _block(fields.text(block, "text"), role, pictures)
        if kind == "refusal":
            return [Text(fields.text(block, "refusal"))]
        if kind in _THOUGHT_BLOCKS:
            return _thought(block)
        if kind in _CALL_BLOCKS and "input" in block:
            name, arguments = (fields.as_text(block.get(key)) or "" for key in ("name", "input"))
            return [ToolCall(name, arguments, fields.as_text(block.get("id")))]
        if kind == "tool_result":
            return _content(block, "tool", pictures)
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
    if part.get("type") not in ("image", "image_url", "input_image", "computer_screenshot"):
        return None
    places = [(part, "source"), (part, "image"), (part, "image_url")]
    places.append((fields.as_mapping(part.get("image_url")), "url"))
    places += [(fields.as_mapping(part.get("source")), key) for key in ("data", "url", "path")]
    return next(((holder, key) for holder, key in places if isinstance(holder.get(key), str)), None)


def _picture(part: dict[str, Any], pictures: Pictures) -> list[Part]:
    """A picture on the web or on the trainer's own disk is named, and never fetched."""
    place = _picture_place(part)
    if place is None:
        return []
    where = place[0][place[1]]
    if where == "<base64-data-removed>":  # Inspect, with --no-log-images
        return [Json("null", "picture, not saved")]
    if "://" in where[:10] or (where.startswith("/") and not where.startswith("/9j/")):
        return [Json(fields.as_source(where).decode(), "picture, not fetched")]
    image = pictures.embedded_or_named(*place, "a picture in a message")
    return [image or Json("null", "picture, not readable")]


def _tool_calls(item: dict[str, Any]) -> list[Part]:
    given = item.get("tool_calls") or ([item["function_call"]] if item.get("function_call") else [])
    listed = {"tool_calls": list(map(_unpacked, given)) if isinstance(given, list) else given}
    calls: list[Part] = []
    for call in fields.objects(listed, "tool_calls"):
        if isinstance(call.get("function"), str):  # Inspect
            function = call | {"name": call["function"]}
        else:
            function = fields.mapping(call, "function") or fields.mapping(call, "custom") or call
        arguments = fields.as_text(function.get("arguments", function.get("input")))
        name = fields.as_text(function.get("name"))
        calls.append(ToolCall(name or "", arguments or "", fields.as_text(call.get("id"))))
    return calls


def _unpacked(call: Any) -> Any:
    """verifiers writes each call as JSON text."""
    try:
        return wire.parse(call.encode("utf-8", "surrogatepass")) if isinstance(call, str) else call
    except (ValueError, RecursionError):
        return call
