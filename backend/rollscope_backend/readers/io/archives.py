"""Unpacking zip and tar archives into a scratch folder, within limits."""

import posixpath
import stat
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Self

from rollscope.disk import writing_to
from rollscope.errors import BadInputError
from rollscope.reading import Problem
from rollscope.wire import printable
from rollscope_backend.readers.io.file_tree import TreeFile
from rollscope_backend.readers.io.zip_reader import (
    ZIP_DAMAGE,
    ZIP_MAGIC,
    first_member_name,
    member_chunks,
)
from rollscope_backend.settings import MB, Settings

_DAMAGE = (*ZIP_DAMAGE, tarfile.TarError)
_TAR_EXTENDED_HEADERS = (b"L", b"K", b"x", b"X", b"g")
"""The types of header that hold a long name or other attributes of the next member."""


@dataclass(frozen=True)
class _Member:
    name: str
    size: int
    chunks: Callable[[], Iterator[bytes]] | None
    """None for a link or a device."""


class _TarHeader(tarfile.TarInfo):
    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        # tarfile takes a missing or damaged header for the end of the archive, and says nothing.
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if type(error).__name__ == "EOFHeaderError":
                raise
            raise tarfile.ReadError(str(error)) from None

    def _proc_member(self, archive: tarfile.TarFile) -> Self:
        # tarfile reads these into memory whole. This method is its hook for subclasses.
        if self.size < 0 or (self.type in _TAR_EXTENDED_HEADERS and self.size > MB):
            raise tarfile.ReadError(f"a header claims {self.size:,} bytes")
        return super()._proc_member(archive)  # type: ignore[misc,no-any-return]


def is_archive(file: TreeFile) -> bool:
    """A container of other files, as opposed to a format that merely uses zip."""
    if file.head[257:265] in (b"ustar\x0000", b"ustar  \x00"):
        return True
    if not file.head.startswith(ZIP_MAGIC):
        return False
    try:
        with _open_zip(file) as stream, zipfile.ZipFile(stream) as archive:
            names = archive.namelist()
    except _DAMAGE:
        # A cut-off zip has lost its index. Its first member still says what it was.
        names = [first_member_name(file.head)]
    inner = {name.partition("/")[2] for name in names}
    has_version = not inner.isdisjoint(("version", ".data/version", "byteorder"))
    is_torch = "data.pkl" in inner and (has_version or len(names) == 1)
    # Nested keys have slashes too, so only its name tells an npz from a zipped folder of arrays.
    is_numpy = all(name.endswith(".npy") for name in names) and (
        not file.name.lower().endswith(".zip") or not any("/" in name for name in names)
    )
    is_office = "[Content_Types].xml" in names
    return not (is_torch or is_numpy or is_office)


class Unpacker:
    """Counts bytes and files over all the archives of an import, nested ones included."""

    def __init__(self, scratch: Path, settings: Settings) -> None:
        self._scratch = scratch
        self._settings = settings
        self._bytes = 0
        self._files = 0

    def unpack(self, archive: TreeFile) -> Iterator[tuple[str, Path] | Problem]:
        """Yield each member's path within the archive and on disk.

        Members are saved under generated names, so their own names never reach the file system.
        """
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        members = _zip_members if archive.head.startswith(ZIP_MAGIC) else _tar_members
        try:
            for member in members(archive):
                self._count(member)
                name = posixpath.normpath(member.name.replace("\\", "/").lstrip("/"))
                place = f"{archive.name}/{printable(member.name)}"
                if name == ".." or name.startswith("../"):
                    yield Problem("its path leads outside the archive", file=place)
                elif member.chunks is None:
                    yield Problem("links in an archive are not followed", file=place)
                else:
                    try:
                        yield name, self._save(member.chunks(), folder)
                    except _DAMAGE as error:
                        yield Problem(f"it cannot be unpacked ({error})", file=place)
        except _DAMAGE as error:
            raise BadInputError(f"the archive is cut off or damaged ({error})") from None

    def _count(self, member: _Member) -> None:
        self._files += 1
        self._bytes += member.size
        if self._files > self._settings.max_archive_files:
            raise self._settings.past_limit("the number of packed files", "max_archive_files")
        # Neither library reads past a member's declared size, so that size is a true bound.
        if self._bytes > self._settings.max_expansion_mb * MB:
            raise self._settings.past_limit("the unpacked size", "max_expansion_mb")

    def _save(self, chunks: Iterator[bytes], folder: Path) -> Path:
        path = folder / str(self._files)
        with writing_to(path), path.open("wb") as out:
            out.writelines(chunks)
        return path


def _open_zip(file: TreeFile) -> IO[bytes]:
    stream = file.open()
    if stream.seekable():
        return stream
    stream.close()
    return file.open_seekable()


def _zip_members(file: TreeFile) -> Iterator[_Member]:
    with _open_zip(file) as stream, zipfile.ZipFile(stream) as archive:
        for info in archive.infolist():
            if not info.is_dir():
                is_link = stat.S_ISLNK(info.external_attr >> 16)
                opener = None if is_link else partial(member_chunks, archive, info)
                yield _Member(info.filename, info.file_size, opener)


def _tar_members(file: TreeFile) -> Iterator[_Member]:
    with file.open() as stream, tarfile.open(None, "r|", stream, tarinfo=_TarHeader) as archive:
        while info := archive.next():
            if not info.isdir():
                opener = partial(_tar_chunks, archive, info) if info.isfile() else None
                yield _Member(info.name, info.size, opener)


def _tar_chunks(archive: tarfile.TarFile, info: tarfile.TarInfo) -> Iterator[bytes]:
    source = archive.extractfile(info)
    while source and (chunk := source.read(MB)):
        yield chunk
