"""Messages and parts as plain text, for search and `rollscope show`; and counts in words."""

from rollscope.model import Action, Image, Message, Part, Reasoning, Text, ToolCall


def text_of_message(message: Message) -> str:
    return ("" if message.verbatim else "\n").join(map(text_of_part, message.parts))


def text_of_part(part: Part) -> str:
    if type(part) is Text or type(part) is Reasoning:  # The common case, checked first.
        return part.text
    if isinstance(part, ToolCall):
        return f"{part.name}({part.arguments})" if part.text is None else part.text
    if isinstance(part, Action):
        return _text_of_action(part)
    return "" if isinstance(part, Image) else part.text


def _text_of_action(action: Action) -> str:
    words = [
        action.kind,
        action.target,
        _point("", action.x, action.y),
        _point("to ", action.end_x, action.end_y),
        action.key,
        action.direction,
        *(f"{number:.10g}" for number in (action.amount, action.price) if number is not None),
        action.text,
    ]
    return " ".join(word for word in words if word)


def _point(prefix: str, x: float | None, y: float | None) -> str | None:
    return None if x is None or y is None else f"{prefix}({x:g}, {y:g})"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
