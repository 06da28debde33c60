"""What verifiers' two formats share."""

from contextlib import suppress
from typing import Any

from rollscope import wire
from rollscope.model import Estimator
from rollscope_backend.readers import fields

ESTIMATOR = Estimator("dr_grpo")


def with_parsed_calls(message: Any) -> Any:
    """verifiers writes each tool call as JSON text. Text that does not parse is still shown."""
    calls = fields.as_mapping(message).get("tool_calls")
    if not isinstance(calls, list):
        return message
    return message | {"tool_calls": [_call(one) if isinstance(one, str) else one for one in calls]}


def error_text(error: Any) -> str | None:
    if not isinstance(error, dict):
        return fields.as_text(error)
    named = ": ".join(str(error[key]) for key in ("type", "message") if error.get(key))
    return fields.as_text(error.get("error_chain_repr") or named or error)


def _call(text: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(call := wire.parse(text.encode("utf-8", "surrogatepass")), dict):
            return call
    return {"name": "", "arguments": text}
