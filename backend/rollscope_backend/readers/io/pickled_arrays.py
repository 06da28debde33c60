"""Inert stand-ins for the globals that pickled tensors and numpy values name."""

import math
import re
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rollscope_backend.readers.io.unpickler import Call, Unbuilt

_PLAIN_DTYPE = re.compile(r"[biufcSUO][0-9]{1,7}")
_MAX_AXES = 32


@dataclass(frozen=True)
class ElementType:
    """What a torch storage class or dtype stands for."""

    code: str
    is_bfloat16: bool = False


@dataclass(frozen=True)
class Storage:
    data: bytes
    element: ElementType
    byte_order: str


def _tensor(storage: Storage, offset: int, shape: Any, strides: Any, *_: Any) -> NDArray[Any]:
    """A read-only view of a storage. Offset and strides count elements."""
    numbers = (offset, *_sizes(shape), *_sizes(strides))
    if len(shape) != len(strides) or type(offset) is not int or min(numbers) < 0:
        raise ValueError("a tensor's offset, shape and strides do not fit together")
    dtype = np.dtype(storage.byte_order + storage.element.code)
    if 0 in shape:
        return np.empty(shape, dtype)
    last = offset + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
    if (last + 1) * dtype.itemsize > len(storage.data):
        raise ValueError("a tensor reaches past the end of its storage")
    steps = [stride * dtype.itemsize for stride in strides]
    return np.ndarray(shape, dtype, storage.data, offset * dtype.itemsize, steps)


def _sizes(values: Any) -> tuple[int, ...]:
    if not isinstance(values, tuple) or len(values) > _MAX_AXES:
        raise TypeError("an array's shape is not a short tuple")
    if not all(type(value) is int and value >= 0 for value in values):
        raise ValueError("an array's shape or strides are not counts")
    return values


def _dtype(code: Any, *_: Any) -> Unbuilt:
    if not isinstance(code, str) or not _PLAIN_DTYPE.fullmatch(code):
        raise TypeError("a numpy value is not made of numbers, text or plain objects")
    dtype = np.dtype("O" if code.startswith("O") else code)
    return Unbuilt(lambda state: dtype.newbyteorder(">" if state[1] == ">" else "<"))


def _from_buffer(data: Any, dtype: Any, shape: Any, order: Any = "C", *_: Any) -> NDArray[Any]:
    if not isinstance(dtype, np.dtype) or not isinstance(data, bytes):
        raise TypeError("a numpy value has no dtype or no bytes")
    array: NDArray[Any] = np.frombuffer(data, dtype)
    # numpy does not check its text, and fails hard on a code point that does not exist.
    if dtype.kind == "U" and (np.frombuffer(data, dtype.byteorder + "u4") > sys.maxunicode).any():
        raise ValueError("a numpy string is not text")
    return array.reshape(_sizes(shape), order="F" if order == "F" else "C")


def _array(state: Any) -> NDArray[Any]:
    shape, dtype, is_fortran, data = state[-4:]
    if not (isinstance(dtype, np.dtype) and dtype.hasobject):
        return _from_buffer(data, dtype, shape, "F" if is_fortran is True else "C")
    if not isinstance(data, list) or len(data) != math.prod(_sizes(shape)):
        raise ValueError("an array of objects does not match its shape")
    return np.fromiter(data, object, len(data)).reshape(shape)


def _bytes(text: Any = "", encoding: Any = "latin1") -> bytes:
    if encoding != "latin1":
        raise ValueError("bytes are not stored as latin1")
    return str.encode(text, "latin1")


def _empty_dict() -> dict[Any, Any]:
    """Takes no arguments, unlike `dict`: the items follow as opcodes, where keys are checked."""
    return {}


def _members(items: Any = None) -> list[Any]:
    if not isinstance(items, list | None):
        raise TypeError("a set is not stored as a list")
    return items or []


_STORAGES = {
    "Bool": "b1",
    "Byte": "u1",
    "Char": "i1",
    "Short": "i2",
    "Int": "i4",
    "Long": "i8",
    "Half": "f2",
    "Float": "f4",
    "Double": "f8",
}

ALLOWED: dict[str, Any] = {
    **{f"torch.{name}Storage": ElementType(code) for name, code in _STORAGES.items()},
    "torch.BFloat16Storage": ElementType("f4", is_bfloat16=True),
    "torch.Size": Call(_sizes),
    "torch._utils._rebuild_tensor_v2": Call(_tensor),
    "torch._utils._rebuild_parameter": Call(lambda tensor, *_: tensor),
    "collections.OrderedDict": Call(_empty_dict),
    "_codecs.encode": Call(_bytes),
    "numpy.dtype": Call(_dtype),
    "numpy.ndarray": None,  # only ever an argument of `_reconstruct`
}
for _builtins in ("builtins", "__builtin__"):
    ALLOWED[f"{_builtins}.bytes"] = Call(lambda: b"")
    ALLOWED[f"{_builtins}.set"] = ALLOWED[f"{_builtins}.frozenset"] = Call(_members)
for _core in ("numpy.core", "numpy._core"):
    ALLOWED[f"{_core}.multiarray._reconstruct"] = Call(lambda *_: Unbuilt(_array))
    ALLOWED[f"{_core}.multiarray.scalar"] = Call(
        lambda dtype, data: _from_buffer(data, dtype, ()).item() if data else ""
    )
    ALLOWED[f"{_core}.numeric._frombuffer"] = Call(_from_buffer)
