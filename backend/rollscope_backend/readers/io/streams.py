"""Opening a file as a stream: xopen decompresses it, and chardet names its text encoding."""

import codecs
import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import IO, Any, NamedTuple

from xopen import xopen

from rollscope.errors import BadInputError
from rollscope_backend.readers.io.file_prefix import FilePrefix
from rollscope_backend.settings import MB, Settings

_CHUNK = 1 << 16
_DISK_BUFFER = 1 << 18
# Only a byte order mark may decide for a whole file. Given more bytes, chardet takes some arrays
# for UTF-16, and given Windows-1252 as a candidate, it picks that for UTF-8 with one damaged byte.
_BOM_BYTES = 4
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-32")


class OpenFile(NamedTuple):
    content: IO[bytes]
    """Decompressed, with UTF-16 and UTF-32 as UTF-8. Seekable if neither was needed."""
    disk: IO[bytes]
    """The file on disk, whose position shows progress."""
    encoding: str | None


def detect_encoding(data: bytes, candidates: Iterable[str] = _UNICODE) -> str | None:
    """The candidate that the bytes are text in, or None."""
    if data.isascii():
        return "utf-8"
    import chardet  # It takes 0.1 s to load, which ASCII need not wait for.

    return chardet.detect(
        data,
        max_bytes=len(data),
        include_encodings=candidates,
        no_match_encoding=None,
        compat_names=False,
    )["encoding"]


# Each file is opened several times, and the files of a folder start alike.
_encoding_of_start = lru_cache(maxsize=256)(detect_encoding)


def open_decoded(path: Path, settings: Settings, size: int | None = None) -> OpenFile:
    """With `size`, the file on disk is taken to end there."""
    raw = io.FileIO(path) if size is None else FilePrefix(path, size)
    raw.name = ""  # xopen would trust an extension over the content.
    disk = io.BufferedReader(raw, _DISK_BUFFER)
    try:
        stream: io.BufferedReader[Any] = disk
        if (unpacked := _decompress(disk)) is not disk:
            stream = _stream(_within_limit(_chunks_before_damage(unpacked, disk), settings), disk)
        encoding = _encoding_of_start(stream.peek(_BOM_BYTES)[:_BOM_BYTES])
        if encoding == "utf-8-sig":
            stream.read(len(codecs.BOM_UTF8))  # Skipping it keeps the file seekable.
        elif encoding and encoding != "utf-8":
            stream = _stream(_as_utf8(stream, encoding), disk)
    except BaseException:
        disk.close()
        raise
    return OpenFile(stream, disk, encoding)


def with_universal_newlines(stream: IO[bytes]) -> IO[bytes]:
    """The stream with CR and CRLF as LF."""
    return _stream(_with_lf(stream), stream)


def read_some(stream: IO[bytes], size: int) -> bytes:
    """Up to `size` bytes. `read` would drop what it had gathered on meeting damage further on."""
    return stream.read1(size) if isinstance(stream, io.BufferedIOBase) else stream.read(size)


def _decompress(disk: IO[bytes]) -> IO[bytes]:
    """Returns `disk` itself if it is not compressed. With no threads, xopen starts no program."""
    return xopen(disk, "rb", threads=0)


def _chunks(stream: IO[bytes], size: int = _CHUNK) -> Iterator[bytes]:
    return iter(partial(read_some, stream, size), b"")


def _chunks_before_damage(unpacked: IO[bytes], disk: IO[bytes]) -> Iterator[bytes]:
    total = 0
    try:
        with unpacked:
            for chunk in _chunks(unpacked):
                total += len(chunk)
                yield chunk
    except Exception as error:  # Each codec has its own error types, which vary by platform.
        if isinstance(error, MemoryError) or getattr(error, "errno", None):
            raise  # The machine's fault. gzip and bzip2 raise OSError without a number.
        # A read that fails returns nothing, so read that last chunk again a byte at a time.
        rest = bytearray()
        disk.seek(0)
        with suppress(Exception), _decompress(disk) as again:
            again.seek(total)
            while len(rest) < _CHUNK and (byte := read_some(again, 1)):
                rest += byte
        yield bytes(rest)
        raise BadInputError(f"the compressed data is cut off or damaged ({error})") from None


def _within_limit(chunks: Iterator[bytes], settings: Settings) -> Iterator[bytes]:
    total = 0
    for chunk in chunks:
        total += len(chunk)
        if total > settings.max_expansion_mb * MB:
            raise settings.past_limit("the unpacked size", "max_expansion_mb")
        yield chunk


def _as_utf8(stream: IO[bytes], encoding: str) -> Iterator[bytes]:
    try:
        for text in codecs.iterdecode(_chunks(stream), encoding, "surrogatepass"):
            yield text.encode("utf-8", "surrogatepass")
    except UnicodeDecodeError as error:
        raise BadInputError(f"the {encoding} text is cut off or damaged ({error.reason})") from None


def _with_lf(stream: IO[bytes]) -> Iterator[bytes]:
    after_cr = False
    for chunk in _chunks(stream):
        rest = chunk.removeprefix(b"\n") if after_cr else chunk
        after_cr = chunk.endswith(b"\r")
        yield rest.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in rest else rest


def _stream(chunks: Iterator[bytes], source: IO[Any]) -> "io.BufferedReader[Any]":
    return io.BufferedReader(_ChunkStream(chunks, source.close), _CHUNK)


class _ChunkStream(io.RawIOBase):
    """A stream over an iterator of chunks."""

    def __init__(self, chunks: Iterator[bytes], close: Callable[[], None]) -> None:
        self._chunks = chunks
        self._close = close
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._rest:
            chunk = next(self._chunks, None)
            if chunk is None:
                return 0
            self._rest = memoryview(chunk)
        size = min(len(buffer), len(self._rest))
        buffer[:size] = self._rest[:size]
        self._rest = self._rest[size:]
        return size

    def close(self) -> None:
        self._close()
        super().close()
