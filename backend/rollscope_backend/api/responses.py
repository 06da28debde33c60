"""Typed replies. They are msgspec structs, which FastAPI can neither encode nor document itself."""

from typing import Any

import msgspec
from fastapi import Response

from rollscope import wire

_SCHEMAS = "#/components/schemas/{name}"
_documented: list[Any] = []


class Reply(Response):
    media_type = "application/json"

    def render(self, content: object) -> bytes:
        return wire.encode(content)


def returns(kind: Any, status: int = 200) -> dict[int | str, dict[str, Any]]:
    """A route's `responses`."""
    _documented.append(kind)
    (schema,), _ = msgspec.json.schema_components([kind], ref_template=_SCHEMAS)
    return {status: {"content": {Reply.media_type: {"schema": schema}}}}


def reply_schemas() -> dict[str, Any]:
    return msgspec.json.schema_components(_documented, ref_template=_SCHEMAS)[1]
