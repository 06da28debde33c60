"""Reading numpy's `.npy` and `.npz` without pickle, and without trusting the sizes they declare."""

import io
import itertools
import math
import sys
import tokenize
import warnings
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from rollscope.errors import BadInputError
from rollscope.reading import File
from rollscope_backend.readers.io.file_access import seekable
from rollscope_backend.readers.io.zip_reader import ZIP_DAMAGE, first_member_name, member_chunks

NPY_MAGIC = b"\x93NUMPY"
_DAMAGE = (*ZIP_DAMAGE, OSError, SyntaxError, TypeError, OverflowError, tokenize.TokenError)
_MAX_HEADER = 1 << 14
_MAX_SIDE_OF_EMPTY = 1 << 24


@dataclass(frozen=True)
class Header:
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    is_fortran: bool
    size: int
    """The size of the header itself, in bytes."""


class Npz(Mapping[str, NDArray[Any]]):
    """A member is read anew each time it is asked for. Pickled members are left out."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._members = {
            member.filename.removesuffix(".npy"): member
            for member in archive.infolist()
            if member.filename.endswith(".npy") and not self._is_pickled(member)
        }

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)

    def __contains__(self, name: object) -> bool:
        return name in self._members

    def __getitem__(self, name: str) -> NDArray[Any]:
        member = self._members[name]
        with _reporting_damage(f"the array {name[:80]!r}"):
            return _array(member_chunks(self._archive, member))

    def _is_pickled(self, member: zipfile.ZipInfo) -> bool:
        try:
            with closing(member_chunks(self._archive, member, _MAX_HEADER)) as chunks:
                return _header(_start(chunks)).dtype.hasobject
        except _DAMAGE:
            return False  # Reading the member reports the damage.


@contextmanager
def open_npz(file: File) -> Iterator[Mapping[str, NDArray[Any]]]:
    """Open an `.npz` in a `with` block, as arrays by name. Pickled arrays are left out.

    Raises LimitError if it unpacks to too much, and BadInputError for damage.
    """
    with file.open_whole() as stream:
        with _reporting_damage("the npz"):
            archive = zipfile.ZipFile(stream)
        with archive:
            yield Npz(archive)


def npz_names(file: File) -> list[str]:
    """Return the names of an `.npz` file's arrays, pickled ones included, or none for another file.

    Raises BadInputError for an npz that has lost its index.
    """
    if not first_member_name(file.head).endswith(".npy"):
        return []
    with seekable(file) as stream, _reporting_damage("the npz"), zipfile.ZipFile(stream) as archive:
        return [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]


def load_npy(file: File) -> NDArray[Any]:
    """Load an `.npy` file. Raises BadInputError if it is damaged or holds pickled objects."""
    with file.open_whole() as stream, _reporting_damage("the array"):
        return _array(iter(partial(stream.read, 1 << 20), b""))


@contextmanager
def _reporting_damage(what: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise BadInputError(f"{what} is cut off or damaged ({str(error)[:200]})") from None


def _start(chunks: Iterator[bytes]) -> bytes:
    start = b""
    while len(start) < _MAX_HEADER and (chunk := next(chunks, b"")):
        start += chunk
    return start


def _header(start: bytes) -> Header:
    stream = io.BytesIO(start)
    is_first_version = npy.read_magic(stream) == (1, 0)
    read = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    with warnings.catch_warnings(action="ignore"):
        shape, is_fortran, dtype = read(stream)
    return Header(shape, dtype, is_fortran, stream.tell())


def _array(chunks: Iterator[bytes]) -> NDArray[Any]:
    """Memory grows with the bytes that are really there, never with the declared shape."""
    start = _start(chunks)
    header = _header(start)
    if header.dtype.hasobject:
        raise BadInputError("it holds pickled objects, which could run code and are never loaded")
    data = bytearray()
    for chunk in itertools.chain([start[header.size :]], chunks):
        data += chunk
    size = math.prod(header.shape) * header.dtype.itemsize
    is_huge_but_empty = (
        not size and math.prod(side or 1 for side in header.shape) > _MAX_SIDE_OF_EMPTY
    )
    if min(header.shape, default=0) < 0 or len(data) < size or is_huge_but_empty:
        raise ValueError(f"it has {len(data):,} bytes for the shape {header.shape}")
    # numpy does not check its text, and fails hard on a code point that does not exist.
    if header.dtype.kind == "U":
        points = np.frombuffer(data, header.dtype.byteorder + "u4", size // 4)
        if (points > sys.maxunicode).any():
            raise ValueError("a string in it is not text")
    return np.ndarray(header.shape, header.dtype, data, order="F" if header.is_fortran else "C")
