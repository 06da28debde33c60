"""A quick copy of whatever a training loop hands over, and its form as a file.

No producer is imported: objects are known by their shape. numpy is imported only for a caller that
has arrays, and so has numpy.
"""

import base64
import dataclasses
import enum
import io
import json
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from rollscope.batches import Item
from rollscope.model import Episode

_PLAIN = frozenset((str, int, float, bool, bytes, type(None)))


class Snapshot(msgspec.Struct, frozen=True):
    item: Item
    content: Any
    frames: dict[str, Any]

    def files(self, stem: str) -> tuple[Item, dict[str, bytes]]:
        """The slow part, for the background."""
        names = {camera: f"{stem}-{'v' * n}.npy" for n, camera in enumerate(self.frames, 1)}
        files = {names[camera]: _saved("save", array) for camera, array in self.frames.items()}
        if self.item.kind == "arrays":
            name, content = f"{stem}.npz", _saved("savez", **self.content)
        else:
            name, content = f"{stem}.jsonl", "\n".join([*map(_encode, self.content), ""]).encode()
        return msgspec.structs.replace(self.item, file=name, frames=names), files | {name: content}


def snapshot(rollouts: Any, frames: Any, **fields: Any) -> Snapshot:
    """Later changes to the caller's objects do not reach it."""
    pictures = {} if frames is None else _pictures(frames)
    whole = rollouts if type(rollouts) is dict else _members(rollouts)
    if rollouts is None or (whole and _has_reward_array(whole)):
        return Snapshot(Item(kind="arrays", **fields), _arrays(whole or {}), pictures)
    if whole is rollouts:  # One record, as most calls give.
        return Snapshot(Item(kind="records", **fields), [_copy(rollouts)], pictures)
    if whole is None and (isinstance(rollouts, str | bytes) or not isinstance(rollouts, Iterable)):
        raise TypeError(f"a {type(rollouts).__name__} is neither a rollout nor a list of them")
    each = [rollouts] if whole is not None else _flat(rollouts)
    if each and all(isinstance(one, Episode) for one in each):
        return Snapshot(
            Item(kind="episodes", **fields), msgspec.to_builtins(each, enc_hook=_copy), pictures
        )
    return Snapshot(Item(kind="records", **fields), [_copy(one) for one in each], pictures)


def _pictures(frames: Any) -> dict[str, Any]:
    cameras = frames if isinstance(frames, Mapping) else {"default": frames}
    return {str(camera): _array(one) for camera, one in cameras.items()}


def _flat(rollouts: Iterable[Any]) -> list[Any]:
    """slime hands over a list of groups. A list of chat messages is one rollout."""
    each = list(rollouts)
    if each and all(
        isinstance(one, Mapping) and "role" in one and "reward" not in one for one in each
    ):
        return [{"messages": each}]
    return [x for one in each for x in (_flat(one) if isinstance(one, list | tuple) else [one])]


def _members(value: Any) -> Mapping[Any, Any] | None:
    if isinstance(value, Mapping):
        return value
    if isinstance(value, msgspec.Struct):
        return msgspec.structs.asdict(value)
    for method in ("to_dict", "model_dump", "_asdict"):
        if callable(convert := getattr(value, method, None)):
            members: Mapping[Any, Any] = convert()
            return members
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if (
        hasattr(value, "__dict__")
        and not isinstance(value, Iterable | type)
        and not callable(value)
    ):
        return {name: member for name, member in vars(value).items() if not name.startswith("_")}
    return None


def _copy(value: Any) -> Any:
    kind = type(value)
    if kind in _PLAIN:
        return value
    if kind is dict:
        return {
            k if type(k) is str else str(k): v if type(v) in _PLAIN else _copy(v)
            for k, v in value.items()
        }
    if kind is list or kind is tuple:
        # Token ids come by the thousand, and this check runs in C.
        return list(value) if _PLAIN.issuperset(map(type, value)) else [_copy(v) for v in value]
    if isinstance(value, enum.Enum):
        return _copy(value.value)
    if hasattr(value, "getbands"):  # A Pillow image
        return value.copy()
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, str | int | float):
        return value
    if (members := _members(value)) is not None:
        return _copy(dict(members))
    return [_copy(v) for v in value] if isinstance(value, set | list | tuple) else str(value)


def _as_json(value: Any) -> str:
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    picture = io.BytesIO()
    value.save(picture, "PNG")
    return f"data:image/png;base64,{_as_json(picture.getvalue())}"


_encode = json.JSONEncoder(default=_as_json).encode


def _has_reward_array(members: Mapping[Any, Any]) -> bool:
    one, many = members.get("reward"), members.get("rewards")
    return len(getattr(one, "shape", ())) + len(getattr(many, "shape", ())) > 0


def _array(value: Any) -> Any:
    import numpy as np

    if hasattr(value, "detach"):  # A torch tensor, on any device
        value = value.detach().cpu()
        value = (value.float() if value.is_floating_point() else value).numpy()
    array = np.array(value)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"an array holds {array.dtype}, not numbers")
    return array


def _arrays(members: Mapping[Any, Any], prefix: str = "") -> dict[str, Any]:
    arrays: dict[str, Any] = {}
    for name, value in members.items():
        if isinstance(value, Mapping):
            arrays |= _arrays(value, f"{prefix}{name}.")
        elif value is not None and not isinstance(value, str):
            arrays[f"{prefix}{name}"] = _array(value)
    return arrays


def _saved(how: str, /, *array: Any, **arrays: Any) -> bytes:
    import numpy as np

    out = io.BytesIO()
    getattr(np, how)(out, *array, **arrays)
    return out.getvalue()
