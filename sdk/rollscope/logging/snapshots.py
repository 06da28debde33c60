"""A fast copy of whatever a training loop passes to `Logger.add`, and its encoding as files.

No trainer's library is imported: objects are recognised by their attributes. numpy is imported only
for a caller that passes arrays, and so has numpy.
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
        """Encode the snapshot as files. This is slow, so the background thread calls it."""
        names = {camera: f"{stem}-{'v' * n}.npy" for n, camera in enumerate(self.frames, 1)}
        files = {
            names[camera]: _numpy_bytes("save", array) for camera, array in self.frames.items()
        }
        if self.item.kind == "arrays":
            name, content = f"{stem}.npz", _numpy_bytes("savez", **self.content)
        else:
            name, content = f"{stem}.jsonl", "\n".join([*map(_encode, self.content), ""]).encode()
        return msgspec.structs.replace(self.item, file=name, frames=names), files | {name: content}


def snapshot(rollouts: Any, frames: Any, **fields: Any) -> Snapshot:
    """Copy the arguments, so that the caller can go on changing its objects."""
    cameras = {} if frames is None else _camera_arrays(frames)
    members = rollouts if type(rollouts) is dict else _members(rollouts)
    if rollouts is None or (members and _has_reward_array(members)):
        return Snapshot(Item(kind="arrays", **fields), _arrays(members or {}), cameras)
    if members is rollouts:  # One plain dict, which is the common case.
        return Snapshot(Item(kind="records", **fields), [_copy(rollouts)], cameras)
    if members is None and (
        isinstance(rollouts, str | bytes) or not isinstance(rollouts, Iterable)
    ):
        raise TypeError(f"a {type(rollouts).__name__} is neither an episode nor a list of them")
    each = [rollouts] if members is not None else _flatten(rollouts)
    if each and all(isinstance(one, Episode) for one in each):
        return Snapshot(
            Item(kind="episodes", **fields), msgspec.to_builtins(each, enc_hook=_copy), cameras
        )
    return Snapshot(Item(kind="records", **fields), [_copy(one) for one in each], cameras)


def _camera_arrays(frames: Any) -> dict[str, Any]:
    cameras = frames if isinstance(frames, Mapping) else {"default": frames}
    return {str(camera): _array(one) for camera, one in cameras.items()}


def _flatten(rollouts: Iterable[Any]) -> list[Any]:
    """Flatten a list of groups, as slime passes. A list of chat messages is one episode."""
    each = list(rollouts)
    if each and all(
        isinstance(one, Mapping) and "role" in one and "reward" not in one for one in each
    ):
        return [{"messages": each}]
    return [x for one in each for x in (_flatten(one) if isinstance(one, list | tuple) else [one])]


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
    png = io.BytesIO()
    value.save(png, "PNG")
    return f"data:image/png;base64,{_as_json(png.getvalue())}"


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


def _numpy_bytes(how: str, /, *array: Any, **arrays: Any) -> bytes:
    import numpy as np

    out = io.BytesIO()
    getattr(np, how)(out, *array, **arrays)
    return out.getvalue()
