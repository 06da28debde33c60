"""The arrays that `flax.serialization.to_bytes` wrote, read without flax."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from rollscope.errors import BadInputError
from rollscope.reading import File

_MAP_WITH_TEXT_KEY = re.compile(rb"([\x81-\x8f]|\xde..)[\xa1-\xbf\xd9]", re.DOTALL)
_NUMBER_TYPE = re.compile(r"bool|u?int(8|16|32|64)|float(16|32|64)")
_ARRAY, _SCALAR = 1, 3
_CHUNKED = "__msgpack_chunked_array__"
_PAYLOAD = msgspec.msgpack.Decoder(tuple[list[int], str, memoryview])


def looks_like_flax(head: bytes) -> bool:
    """The format has no magic number, but no text starts like this."""
    return _MAP_WITH_TEXT_KEY.match(head) is not None


def load_flax(file: File) -> dict[str, NDArray[Any]]:
    """Every array of numbers, by its path: `extra_scores/transitions/obs`."""
    with file.open_whole() as stream:
        content = stream.read()
    try:
        return dict(_leaves(msgspec.msgpack.decode(content, ext_hook=_array), ""))
    except (msgspec.DecodeError, ValueError, TypeError, KeyError, RecursionError) as error:
        raise BadInputError(f"the flax msgpack is damaged or cut off ({error})") from None


def _array(code: int, payload: memoryview) -> NDArray[Any] | None:
    """A view of the file's bytes, so that a large buffer is held once."""
    if code not in (_ARRAY, _SCALAR):
        return None
    shape, dtype, data = _PAYLOAD.decode(payload)
    if dtype == "bfloat16":  # The upper half of a float32.
        return np.asarray(np.frombuffer(data, "<u2").astype("<u4") << 16).view("<f4").reshape(shape)
    return np.frombuffer(data, dtype).reshape(shape) if _NUMBER_TYPE.fullmatch(dtype) else None


def _leaves(node: Any, path: str) -> Iterator[tuple[str, NDArray[Any]]]:
    if isinstance(node, np.ndarray | int | float):
        yield path, np.asarray(node)
    elif isinstance(node, dict) and _CHUNKED in node:
        yield path, np.concatenate(_in_order(node["chunks"])).reshape(_in_order(node["shape"]))
    elif isinstance(node, dict):
        for key, child in node.items():
            yield from _leaves(child, f"{path}/{key}" if path else str(key))


def _in_order(numbered: dict[str, Any]) -> list[Any]:
    return [numbered[str(index)] for index in range(len(numbered))]
