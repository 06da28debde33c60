"""JSON encoding and decoding that accepts the text that trainers really write.

msgspec is the fast path. It rejects NaN and lone surrogates, so those go to the standard library.
"""

import json
import math
from typing import Any, TypeVar

import msgspec

T = TypeVar("T")

_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder().decode


def encode(value: object) -> bytes:
    """Encode as strict JSON. NaN and infinities become null; lone surrogates are escaped."""
    try:
        return _encode(value)
    except UnicodeEncodeError:
        return json.dumps(_finite(msgspec.to_builtins(value)), separators=(",", ":")).encode()


def decode(data: bytes, kind: type[T]) -> T:
    """Decode what `encode` wrote. Raises ValueError if the data is not of that kind."""
    try:
        return msgspec.json.decode(data, type=kind)
    except msgspec.ValidationError:
        raise
    except ValueError:
        return msgspec.convert(json.loads(data), kind)


def parse(data: bytes) -> Any:
    """Parse any JSON that `json.dumps` can write. Raises ValueError or RecursionError."""
    try:
        return _decode(data)
    except ValueError:
        return json.loads(data.decode("utf-8", "surrogatepass"))


def printable(text: str) -> str:
    """Escape NUL and lone surrogates, for destinations that reject them."""
    if text.isascii() and "\0" not in text:
        return text
    return text.encode("utf-8", "backslashreplace").decode().replace("\0", "\\x00")


def _finite(value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return value
