"""Saving arrays as `torch.save` saves a TensorDict, without either library."""

import pickle
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

_STORAGES = {"float32": "Float", "float64": "Double", "int64": "Long", "bool": "Bool"}


def save_tensordict(tensors: dict[str, Any], path: Path) -> None:
    """Values are arrays with time first, or dicts of them."""
    storages: list[bytes] = []
    program = pickle.PROTO + b"\x02" + _tensordict(tensors, storages) + pickle.STOP
    members = {"data.pkl": program, "byteorder": b"little", "version": b"3\n"}
    members |= {f"data/{number}": data for number, data in enumerate(storages)}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(f"{path.stem}/{name}"), content)


def _tensordict(tensors: dict[str, Any], storages: list[bytes]) -> bytes:
    steps = next(len(value) for value in tensors.values() if not isinstance(value, dict))
    entries = {
        name: (_tensordict if isinstance(value, dict) else _tensor)(value, storages)
        for name, value in tensors.items()
    }
    state = {
        "_device": pickle.NONE,
        "_tensordict": _dict(entries),
        "_batch_size": _call("torch Size", _plain((steps,))),
        "_td_dim_names": _plain(["time"]),
    }
    kind = _global("tensordict._td TensorDict")
    return _call("tensordict._reductions _make_td", kind, _dict(state))


def _tensor(values: Any, storages: list[bytes]) -> bytes:
    values = np.ascontiguousarray(values)
    kind = _global(f"torch {_STORAGES[values.dtype.name]}Storage")
    place = map(_plain, (str(len(storages)), "cpu", values.size))
    storage = _tuple(_plain("storage"), kind, *place) + pickle.BINPERSID
    storages.append(values.tobytes())
    strides = tuple(stride // values.itemsize for stride in values.strides)
    layout = map(_plain, (0, values.shape, strides, False))
    hooks = _call("collections OrderedDict")
    return _call("torch._utils _rebuild_tensor_v2", storage, *layout, hooks)


def _plain(value: object) -> bytes:
    return pickle.dumps(value, protocol=2)[2:-1]


def _global(name: str) -> bytes:
    return pickle.GLOBAL + name.replace(" ", "\n").encode() + b"\n"


def _tuple(*items: bytes) -> bytes:
    return pickle.MARK + b"".join(items) + pickle.TUPLE


def _call(name: str, *arguments: bytes) -> bytes:
    return _global(name) + _tuple(*arguments) + pickle.REDUCE


def _dict(items: dict[str, bytes]) -> bytes:
    pairs = b"".join(_plain(name) + value for name, value in items.items())
    return pickle.EMPTY_DICT + pickle.MARK + pairs + pickle.SETITEMS
