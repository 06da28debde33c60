"""A TensorDict that `torch.save` wrote, as arrays under dotted names."""

import zipfile
from typing import Any

import numpy as np

from rollscope.errors import BadInputError
from rollscope.reading import File
from rollscope_backend.readers.io.torch_files import load_torch
from rollscope_backend.readers.io.unpickler import Call
from rollscope_backend.readers.io.zip_reader import ZIP_DAMAGE, first_member_name, member_chunks
from rollscope_backend.readers.toolkit.control import Array

_MAKE = b"tensordict._reductions\n_make_td"
_MAX_ENTRIES = 10_000
_MAX_REPEATS = 16


def _entries(_: Any, state: dict[str, Any]) -> Any:
    return state.get("_tensordict")


_ALLOWED = {
    "tensordict._reductions._make_td": Call(_entries),
    "tensordict._td.TensorDict": None,
    "torch.device": Call(lambda *_: None),
}


def is_rollout(file: File) -> bool:
    """Checkpoints can be TensorDicts too, but have no `action` and `done`."""
    if not first_member_name(file.head).endswith("/data.pkl"):
        return False
    start = file.head
    if start[8:10] != b"\0\0":  # Repacked with compression.
        try:
            with file.open_whole() as stream, zipfile.ZipFile(stream) as archive:
                start = next(member_chunks(archive, archive.infolist()[0]), b"")
        except ZIP_DAMAGE:
            return False
    return _MAKE in start[:256] and b"action" in start and b"done" in start


def load_tensors(file: File) -> dict[str, Array]:
    with file.open_whole() as stream:
        value, size = load_torch(stream, _ALLOWED)
    if not isinstance(value, dict):
        raise BadInputError("it does not hold a TensorDict")
    tensors: dict[str, Array] = {}
    pending = [(str(key), item) for key, item in value.items()]
    for seen, (name, item) in enumerate(pending):
        if isinstance(item, np.ndarray):
            tensors[name] = item
        elif isinstance(item, dict):
            pending += [(f"{name}.{key}", inner) for key, inner in item.items()]
        if max(seen, len(pending), len(name)) > _MAX_ENTRIES:
            raise BadInputError(f"it contains itself, or has more than {_MAX_ENTRIES:,} entries")
    # A stride of 0 lets a few bytes stand for a tensor of any size.
    if sum(tensor.nbytes for tensor in tensors.values()) > _MAX_REPEATS * size + 1_000_000:
        raise BadInputError("its tensors repeat their values until they are far larger than it")
    return tensors
