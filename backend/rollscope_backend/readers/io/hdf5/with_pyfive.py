"""Reads HDF5 with pyfive, which is pure Python. It covers what Minari writes by default.

Its `File` class cannot read Minari's JPEG observations, follows soft links and pads missing data
with zeros. This module therefore uses the parser beneath that class, and pyproject.toml allows
only one minor version of it. Names, order and types follow h5py's, because they are part of an
episode's stored source.
"""

import io
import math
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from pyfive import dataobjects
from pyfive.h5d import DatasetID
from pyfive.misc_low_level import SuperBlock
from pyfive.p5t import P5SequenceType, P5Type, P5VlenStringType

from rollscope.errors import BadInputError, RollscopeError
from rollscope.reading import File
from rollscope_backend.readers.io.file_access import seekable
from rollscope_backend.readers.io.hdf5 import BEST_COMPRESSION, MAX_MEMBERS

_MAX_SEEKS_TO_ONE_ADDRESS = 8

# Numbers from the HDF5 file format specification.
_CONTIGUOUS, _CHUNKED, _VIRTUAL = 1, 2, 3
_LINK_NAME_SIZE, _LINK_HAS_ORDER, _LINK_HAS_TYPE, _LINK_HAS_CHARSET = 0b11, 0b100, 0b1000, 0b10000
_ATTRIBUTES_HAVE_ORDER = 0b100
_HEAP_REFERENCE = P5Type("V16")

# `attributes_of` reports this as an error. The warning would print the file's bytes unescaped.
warnings.filterwarnings("ignore", "(?s)Attribute .* type not implemented", module="pyfive")


class _CheckedStream:
    """Stops the parser when damaged pointers lead past the end of the file, or round a loop."""

    closed = False

    def __init__(self, stream: IO[bytes]) -> None:
        self.stream = stream
        self.size = stream.seek(0, io.SEEK_END)
        self._seeks: Counter[int] = Counter()

    def seek(self, address: int) -> None:
        self._seeks[address] += 1
        if self._seeks[address] > _MAX_SEEKS_TO_ONE_ADDRESS:
            raise ValueError(f"its pointers form a loop at byte {address:,}")
        self.stream.seek(min(address, self.size))

    def read(self, count: int) -> bytes:
        if not 0 <= count <= self.size - self.stream.tell():
            raise ValueError("it points past the end of the file")
        return self.stream.read(count)


class Node(dataobjects.DataObjects):  # type: ignore[misc]
    """A group or a dataset. The private methods override those of pyfive."""

    def __init__(self, stream: IO[bytes], address: int) -> None:
        super().__init__(_CheckedStream(stream), address)
        links = [
            (name, *(target if isinstance(target, tuple) else (None, target)))
            for name, target in self.iter_links()
        ]
        links.sort(key=lambda link: (link[1] or 0, link[0]))
        self.members: dict[str, object] = {name: target for name, _, target in links}
        """Addresses by name, in creation order if tracked. Soft and external links have none."""

    @property
    def value_type(self) -> Any:
        return super().ptype

    @property
    def ptype(self) -> Any:
        """Has pyfive read variable-length values as raw references, which `_values` resolves."""
        is_variable = isinstance(self.value_type, P5SequenceType | P5VlenStringType)
        return _HEAP_REFERENCE if is_variable else self.value_type

    def _decode_link_msg(self, data: bytes, offset: int) -> Any:
        """pyfive's version rejects a whole group for one external link or non-ASCII name."""
        message = io.BytesIO(data[offset + 1 :])

        def number(size: int) -> int:
            return int.from_bytes(message.read(size), "little")

        flags = number(1)
        is_hard = not (flags & _LINK_HAS_TYPE and number(1))
        order = number(8) if flags & _LINK_HAS_ORDER else None
        number(1 if flags & _LINK_HAS_CHARSET else 0)
        name = message.read(number(2 ** (flags & _LINK_NAME_SIZE))).decode()
        return order, (name, (order, number(8) if is_hard else None))

    def _attr_value(self, ptype: Any, buffer: bytes, count: int, offset: int) -> NDArray[Any]:
        if count > len(buffer):
            raise ValueError(f"an attribute declares {count:,} values that it does not hold")
        values = super()._attr_value(ptype, buffer, count, offset)
        if isinstance(ptype, P5VlenStringType):
            values[:] = [(text or b"").decode(errors="surrogateescape") for text in values]
        return _with_booleans(values, ptype)


@contextmanager
def open_hdf5(file: File) -> Iterator[Node]:
    """Yields the root group."""
    with seekable(file) as stream:
        with _as_bad_input():
            checked = _CheckedStream(stream)
            superblock = SuperBlock(checked, 0)
            if checked.size < (stated := superblock._contents["end_of_file_address"]):
                raise ValueError(f"the file has {checked.size:,} of its {stated:,} bytes")
            root = Node(stream, superblock.offset_to_dataobjects)
        yield root


def names_in(group: Node) -> list[str]:
    return list(group.members)


def group_in(parent: Node, name: str) -> Node:
    with _as_bad_input():
        group = _member(parent, name)
    if not _is_group(group):
        raise BadInputError("it is not a group")
    return group


def arrays_in(group: Node, only: tuple[str, ...] | None = None) -> dict[str, NDArray[Any]]:
    """Returns every dataset below a group, or below some of its members, under a dotted name."""
    arrays = {}
    with _as_bad_input():
        pending = [(group, name, name) for name in group.members if only is None or name in only]
        for parent, name, dotted in pending:
            member = _member(parent, name)
            if _is_group(member):
                pending += [(member, inner, f"{dotted}.{inner}") for inner in member.members]
            elif member.is_dataset:
                arrays[dotted] = _values(member, dotted)
            elif not member.is_datatype:
                raise ValueError(f"{dotted[:80]!r} is neither a group nor a dataset")
            if max(len(pending), len(dotted)) > MAX_MEMBERS:
                raise BadInputError(f"it contains itself, or more than {MAX_MEMBERS:,} members")
    return arrays


def attributes_of(group: Node) -> dict[str, Any]:
    """Returns numbers, text and lists of numbers as they are, and anything else as a string."""
    with _as_bad_input():
        values = {}
        for name, value in group.get_attributes().items():
            if value is None:
                raise NotImplementedError(f"the type of attribute {name[:80]!r}")
            values[name] = np.asarray(value)
    is_ordered = group._header.get("flags", 0) & _ATTRIBUTES_HAVE_ORDER
    return {
        name: values[name].tolist() if values[name].dtype.kind in "biufU" else str(values[name])
        for name in (values if is_ordered else sorted(values))
    }


def _member(parent: Node, name: str) -> Node:
    address = parent.members[name]
    # A soft link can lead through an external one.
    if not isinstance(address, int):
        raise BadInputError(f"{name[:80]!r} is a link, and links are not followed")
    return Node(parent.fh.stream, address)


def _is_group(node: Node) -> bool:
    return bool(node.is_group or node.find_msg_type(dataobjects.SYMBOL_TABLE_MSG_TYPE))


def _values(node: Node, name: str) -> NDArray[Any]:
    _, layout, _ = node.get_id_storage_params()
    if layout == _VIRTUAL or node.find_msg_type(dataobjects.EXTERNAL_DATA_FILES_MSG_TYPE):
        raise BadInputError(f"{name[:80]!r} is stored in another file, which is never opened")
    value_type = node.value_type
    if 0 in node.shape:
        return _with_booleans(np.empty(node.shape, value_type.dtype), value_type)
    # Without pseudo-chunks, pyfive reads contiguous data in one piece and pads nothing.
    dataset = DatasetID(node, pseudo_chunking_size_MB=0)
    declared = math.prod(dataset.shape) * dataset.dtype.itemsize
    # Data that was declared but never written would read as zeros.
    if not _is_written(dataset, declared, node.fh.size):
        raise BadInputError(f"{name[:80]!r} declares {declared:,} bytes that it does not hold")
    values = np.asarray(dataset.get_data((), None))
    if node.ptype is not _HEAP_REFERENCE:
        return _with_booleans(values, value_type)
    resolved = np.empty(values.shape, object)
    for index, reference in np.ndenumerate(values):
        count, data = node._vlen_size_and_data(reference.tobytes(), 0)
        if isinstance(value_type, P5SequenceType):
            resolved[index] = np.frombuffer(data or b"", value_type.base_dtype.dtype, count)
        else:
            resolved[index] = data or b""
    return resolved


def _is_written(dataset: Any, declared: int, file_size: int) -> bool:
    if dataset.layout_class == _CONTIGUOUS:
        return bool(dataset.data_offset + declared <= file_size)
    if dataset.layout_class == _CHUNKED:
        sides = zip(dataset.shape, dataset.chunks, strict=True)
        needed = math.prod(-(-side // chunk) for side, chunk in sides)
        stored = min(file_size, sum(chunk.size for chunk in dataset.index.values()))
        return len(dataset.index) >= needed and declared <= BEST_COMPRESSION * stored
    return True  # Compact data is part of the dataset's header.


def _with_booleans(values: NDArray[Any], value_type: Any) -> NDArray[Any]:
    """HDF5 has no boolean type, so h5py writes booleans as this enumeration."""
    is_boolean = getattr(value_type, "mapping", None) == {"FALSE": 0, "TRUE": 1}
    return values.astype(bool) if is_boolean else values


@contextmanager
def _as_bad_input() -> Iterator[None]:
    try:
        yield
    except RollscopeError:
        raise
    except Exception as error:  # On damaged data, pyfive fails with many types of exception.
        cause = str(error)[:200] or "a structure is not what its pointer says"
        if isinstance(error, RuntimeError | ImportError):  # Such as LZF compression.
            raise BadInputError(
                f"the HDF5 data is damaged, or needs h5py, which is not installed ({cause})"
            ) from None
        raise BadInputError(f"the HDF5 data is cut off or damaged ({cause})") from None
