"""The parts of one chat message: content, reasoning, tool calls and images. Not public."""

import math
from typing import Any

import msgspec
from msgspec.structs import replace

from rollscope.errors import BadInputError
from rollscope.model import POLICY_ROLE, Action, Json, Part, Reasoning, Text, ToolCall, ToolResult
from rollscope_backend.readers.io.json_memory import parse_embedded
from rollscope_backend.readers.toolkit import chat_templates, fields
from rollscope_backend.readers.toolkit.images import ImageLoader

_TYPED: dict[str, type[Part]] = {
    "text": Text,
    "reasoning": Reasoning,
    "tool_call": ToolCall,
    "tool_result": ToolResult,
    "action": Action,
    "json": Json,
}
_CALL_BLOCKS = ("tool_use", "server_tool_use", "mcp_tool_use")
_REASONING_BLOCKS = ("thinking", "reasoning", "redacted_thinking")


def content_of(item: dict[str, Any], role: str, loader: ImageLoader) -> list[Part]:
    if item.get("parts"):
        return [part for one in fields.objects(item, "parts") for part in _typed(one, loader)]
    content = item.get("content")
    parts: list[Part] = []
    for block in content if isinstance(content, list) else [content]:
        parts += _block(block, role, loader)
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


def reasoning_of(block: dict[str, Any]) -> list[Part]:
    """Return the reasoning, else its summary. Encrypted reasoning gives a placeholder."""
    names = ("summary",) if block.get("redacted") else ("thinking", "reasoning", "text", "content")
    for given in map(block.get, (*names, "summary")):
        pieces = given if isinstance(given, list) else [given]
        texts = [one.get("text") if isinstance(one, dict) else one for one in pieces]
        if text := "\n\n".join(one for one in texts if isinstance(one, str) and one):
            return [Reasoning(text)]
    return [Json("null", "reasoning, not disclosed")]


def tool_calls_of(item: dict[str, Any]) -> list[Part]:
    given = item.get("tool_calls") or ([item["function_call"]] if item.get("function_call") else [])
    listed = {"tool_calls": list(map(_parsed_call, given)) if isinstance(given, list) else given}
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


def image_location(part: dict[str, Any]) -> tuple[dict[str, Any], str] | None:
    """Return the object and the key that hold an image part's data, URL or path."""
    if part.get("type") not in ("image", "image_url", "input_image", "computer_screenshot"):
        return None
    locations = [(part, "source"), (part, "image"), (part, "image_url")]
    locations.append((fields.as_mapping(part.get("image_url")), "url"))
    locations += [(fields.as_mapping(part.get("source")), key) for key in ("data", "url", "path")]
    return next(
        ((holder, key) for holder, key in locations if isinstance(holder.get(key), str)), None
    )


def _block(block: Any, role: str, loader: ImageLoader) -> list[Part]:
    if block is None or block == "":
        return []
    if isinstance(block, str):
        return chat_templates.policy_message(block).parts if role == POLICY_ROLE else [Text(block)]
    if isinstance(block, dict):
        kind = block.get("type")
        if kind in ("text", "input_text", "output_text"):
            return _block(fields.text(block, "text"), role, loader)
        if kind == "refusal":
            return [Text(fields.text(block, "refusal"))]
        if kind in _REASONING_BLOCKS:
            return reasoning_of(block)
        if kind in _CALL_BLOCKS and "input" in block:
            name, arguments = (fields.as_text(block.get(key)) or "" for key in ("name", "input"))
            return [ToolCall(name, arguments, fields.as_text(block.get("id")))]
        if kind == "tool_result":
            return content_of(block, "tool", loader)
        if image_location(block):
            return _image(block, loader)
    return [Json(fields.as_text(block) or "")]


def _typed(part: dict[str, Any], loader: ImageLoader) -> list[Part]:
    kind = fields.text(part, "type")
    if kind == "image":
        fields.text(part, "source")
        return _image(part, loader)
    if kind not in _TYPED:
        raise fields.invalid("type", f"one of {', '.join(_TYPED)}, image", kind)
    if kind == "json" and "value" in part:
        part = part | {"text": fields.json_bytes(part["value"]).decode()}
    if kind == "tool_call":
        part = part | {"arguments": fields.as_text(part.get("arguments")) or ""}
    try:
        typed = msgspec.convert(part, _TYPED[kind])
    except (msgspec.ValidationError, ValueError, OverflowError) as error:
        raise BadInputError(f"a part of type {kind} is malformed ({error})") from None
    if not isinstance(typed, Action):
        return [typed]
    if not all(0 < size < math.inf for size in typed.viewport or ()):
        raise fields.invalid("viewport", "a width and a height", part["viewport"])
    return [replace(typed, kind=typed.kind.lower())]


def _image(part: dict[str, Any], loader: ImageLoader) -> list[Part]:
    """An image at a URL or an absolute path is shown as that text, and never fetched."""
    location = image_location(part)
    if location is None:
        return []
    where = location[0][location[1]]
    if where == "<base64-data-removed>":  # Inspect, with --no-log-images
        return [Json("null", "picture, not saved")]
    if "://" in where[:10] or (where.startswith("/") and not where.startswith("/9j/")):
        return [Json(fields.json_bytes(where).decode(), "picture, not fetched")]
    image = loader.load(*location, "a picture in a message")
    return [image or Json("null", "picture, not readable")]


def _parsed_call(call: Any) -> Any:
    """verifiers writes each call as JSON text."""
    try:
        return parse_embedded(call) if isinstance(call, str) else call
    except (ValueError, RecursionError):
        return call
