"""Unpacking zip and tar archives into a scratch folder, within limits."""

import lzma
import posixpath
import stat
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from rollscope.errors import BadInputError
from rollscope.reading import Problem
from rollscope_backend.files.tree import TreeFile
from rollscope_backend.settings import MB, Settings

_DAMAGE = (
    EOFError,
    NotImplementedError,  # an unknown compression method
    RuntimeError,  # an encrypted member
    ValueError,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
)


@dataclass(frozen=True)
class _Member:
    name: str
    size: int
    open: Callable[[], IO[bytes] | None] | None
    """None for a link or a device."""


def is_archive(file: TreeFile) -> bool:
    """A container of other files, as opposed to a format that merely uses zip."""
    if file.head[257:262] == b"ustar":
        return True
    if file.head.startswith((b"BZh", b"\xfd7zXZ\x00")):
        return tarfile.is_tarfile(file.path)
    if not file.head.startswith(b"PK\x03\x04"):
        return False
    try:
        with _open_zip(file) as stream, zipfile.ZipFile(stream) as archive:
            names = archive.namelist()
    except _DAMAGE:
        # A cut-off zip has lost its index. Its first member still says what it was.
        names = [file.head[30 : 30 + int.from_bytes(file.head[26:28], "little")].decode("latin-1")]
    is_torch = any(name.count("/") == 1 and name.endswith("/data.pkl") for name in names[:1])
    is_numpy = all(name.endswith(".npy") and "/" not in name for name in names[:1])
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
        """Each member's path within the archive and on disk.

        Members are saved under names of ours, so theirs never touch the file system.
        """
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        members = _zip_members if archive.head.startswith(b"PK") else _tar_members
        try:
            for member in members(archive):
                name = posixpath.normpath(member.name.replace("\\", "/").lstrip("/"))
                place = f"{archive.name}/{member.name}"
                if name == ".." or name.startswith("../"):
                    yield Problem("its path leads outside the archive", file=place)
                elif member.open is None:
                    yield Problem("links in an archive are not followed", file=place)
                else:
                    try:
                        yield name, self._save(member, folder)
                    except _DAMAGE as error:
                        yield Problem(f"it cannot be unpacked ({error})", file=place)
        except _DAMAGE as error:
            raise BadInputError(f"the archive is cut off or damaged ({error})") from None

    def _save(self, member: _Member, folder: Path) -> Path:
        self._files += 1
        self._bytes += member.size
        if self._files > self._settings.max_archive_files:
            raise self._settings.past_limit("the number of packed files", "max_archive_files")
        # Neither library reads past a member's declared size, so that size is a true bound.
        if self._bytes > self._settings.max_expansion_mb * MB:
            raise self._settings.past_limit("the unpacked size", "max_expansion_mb")
        path = folder / str(self._files)
        source = member.open() if member.open else None
        with path.open("wb") as out:
            while source and (chunk := source.read(MB)):
                out.write(chunk)
        return path


def _open_zip(file: TreeFile) -> IO[bytes]:
    stream = file.open()
    if stream.seekable():
        return stream
    stream.close()
    return file.open_whole()


def _zip_members(file: TreeFile) -> Iterator[_Member]:
    with _open_zip(file) as stream, zipfile.ZipFile(stream) as archive:
        for info in archive.infolist():
            if not info.is_dir():
                is_link = stat.S_ISLNK(info.external_attr >> 16)
                opener = None if is_link else partial(archive.open, info)
                yield _Member(info.filename, info.file_size, opener)


def _tar_members(file: TreeFile) -> Iterator[_Member]:
    with file.open() as stream, tarfile.open(fileobj=stream, mode="r|*") as archive:
        while info := archive.next():
            if not info.isdir():
                opener = partial(archive.extractfile, info) if info.isfile() else None
                yield _Member(info.name, info.size, opener)
