"""Reads HDF5 with h5py."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from rollscope.errors import BadInputError
from rollscope.reading import File
from rollscope_backend.readers.io.file_access import seekable
from rollscope_backend.readers.io.hdf5 import BEST_COMPRESSION, MAX_MEMBERS

_DAMAGE = (OSError, KeyError, RuntimeError, TypeError, ValueError, OverflowError)


@contextmanager
def open_hdf5(file: File) -> Iterator[h5py.File]:
    with seekable(file) as stream, _as_bad_input(), h5py.File(stream, "r") as root:
        yield root


def names_in(group: h5py.Group) -> list[str]:
    return list(map(str, group))


def group_in(parent: h5py.Group, name: str) -> h5py.Group:
    with _as_bad_input():
        group = _member(parent, name)
    if not isinstance(group, h5py.Group):
        raise BadInputError("it is not a group")
    return group


def arrays_in(group: h5py.Group, only: tuple[str, ...] | None = None) -> dict[str, NDArray[Any]]:
    """Every dataset below a group, or below some of its members, under a dotted name."""
    arrays = {}
    with _as_bad_input():
        pending = [(group, name, name) for name in group if only is None or name in only]
        for parent, name, dotted in pending:
            member = _member(parent, name)
            if isinstance(member, h5py.Group):
                pending += [(member, inner, f"{dotted}.{inner}") for inner in member]
            elif isinstance(member, h5py.Dataset):
                arrays[dotted] = _values(member, dotted)
            if max(len(pending), len(dotted)) > MAX_MEMBERS:
                raise BadInputError(f"it contains itself, or more than {MAX_MEMBERS:,} members")
    return arrays


def attributes_of(group: h5py.Group) -> dict[str, Any]:
    """Return numbers, text and lists of numbers as they are, and anything else as a string."""
    with _as_bad_input():
        values = {name: np.asarray(value) for name, value in group.attrs.items()}
    return {
        name: value.tolist() if value.dtype.kind in "biufU" else str(value)
        for name, value in values.items()
    }


def _member(parent: h5py.Group, name: str) -> Any:
    # A soft link can lead through an external one.
    if not isinstance(parent.get(name, getlink=True), h5py.HardLink):
        raise BadInputError(f"{name[:80]!r} is a link, and links are not followed")
    return parent[name]


def _values(dataset: h5py.Dataset, name: str) -> NDArray[Any]:
    if dataset.external or dataset.is_virtual:
        raise BadInputError(f"{name[:80]!r} is stored in another file, which is never opened")
    # What was declared but never written would read as zeros.
    if dataset.nbytes > BEST_COMPRESSION * dataset.id.get_storage_size():
        raise BadInputError(
            f"{name[:80]!r} declares {dataset.nbytes:,} bytes that it does not hold"
        )
    return np.asarray(dataset[()])


@contextmanager
def _as_bad_input() -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise BadInputError(f"the HDF5 data is cut off or damaged ({str(error)[:200]})") from None
