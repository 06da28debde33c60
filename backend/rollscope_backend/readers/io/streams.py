"""Undoing compression and text encodings, by content and as a stream."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

import zstandard

from rollscope.errors import BadInputError
from rollscope_backend.settings import MB, Settings

_CHUNK = 1 << 18
_COMPRESSED = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<bzip2>BZh[1-9]1AY&SY)|(?P<xz>\xfd7zXZ\x00)"
    # pzstd begins with a skippable frame.
    rb"|(?P<zstd>\x28\xb5\x2f\xfd|\x50\x2a\x4d\x18)"
)
_BINARY = re.compile(rb"\A[\x80-\xc1\xde\xdf]|\A(PAR1|PK\x03)|[\x00-\x08]")
_LONE_CR = re.compile(rb"\r(?!\n)")
_OPENERS: dict[str | None, Callable[[IO[bytes]], io.BufferedIOBase]] = {
    "gzip": lambda disk: gzip.GzipFile(fileobj=disk),
    "bzip2": bz2.BZ2File,
    "xz": lzma.LZMAFile,
}
# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


class _Chunks(io.RawIOBase):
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


def open_decoded(path: Path, settings: Settings) -> tuple[IO[bytes], IO[bytes]]:
    """The file's content, text as UTF-8, and the file on disk, whose position shows progress."""
    disk = io.BufferedReader(io.FileIO(path), _CHUNK)
    try:
        stream: io.BufferedReader[Any] = disk
        if packed := _COMPRESSED.match(disk.peek(10)):
            stream = _stream(_within_limit(_decompressed(disk, packed.lastgroup), settings), disk)
        start = stream.peek(8)[:8]
        if encoding := _wide_encoding(start):
            stream = _stream(_as_utf8(stream, encoding), disk)
        elif start.startswith(codecs.BOM_UTF8):
            stream.read(len(codecs.BOM_UTF8))
        if _may_end_lines_with_cr(stream, settings):
            stream = _stream(_with_newlines(stream), disk)
    except BaseException:
        disk.close()
        raise
    return stream, disk


def read_some(stream: IO[bytes], size: int) -> bytes:
    """Up to `size` bytes. `read` would drop what it had gathered on meeting damage further on."""
    return stream.read1(size) if isinstance(stream, io.BufferedIOBase) else stream.read(size)


def _stream(chunks: Iterator[bytes], disk: IO[bytes]) -> "io.BufferedReader[Any]":
    return io.BufferedReader(_Chunks(chunks, disk.close), _CHUNK)


def _decompressed(disk: IO[bytes], kind: str | None) -> Iterator[bytes]:
    try:
        if kind in _OPENERS:
            with _OPENERS[kind](disk) as unzipped:
                while chunk := unzipped.read1(_CHUNK):
                    yield chunk
        else:
            yield from _zstd_frames(disk)
    except (EOFError, OSError, zlib.error, lzma.LZMAError, zstandard.ZstdError) as error:
        if isinstance(error, OSError) and error.errno:
            raise  # the disk's fault; gzip and bzip2 raise theirs without a number
        raise BadInputError(f"the compressed data is cut off or damaged ({error})") from None


def _zstd_frames(disk: IO[bytes]) -> Iterator[bytes]:
    # zstandard's own stream reader ends silently in the middle of a frame. Feeding 1 KiB at a time
    # bounds what one call can return: zstd expands at most about 40,000 times.
    frame = None
    while data := disk.read(1024):
        while data:
            frame = frame or zstandard.ZstdDecompressor().decompressobj()
            yield frame.decompress(data)
            data, frame = (frame.unused_data, None) if frame.eof else (b"", frame)
    if frame is not None:
        raise EOFError("it ends in the middle of a frame")


def _within_limit(chunks: Iterator[bytes], settings: Settings) -> Iterator[bytes]:
    total = 0
    for chunk in chunks:
        total += len(chunk)
        if total > settings.max_expansion_mb * MB:
            raise settings.past_limit("the unpacked size", "max_expansion_mb")
        yield chunk


def _may_end_lines_with_cr(stream: "io.BufferedReader[Any]", settings: Settings) -> bool:
    """Text whose start has no newline. Other text keeps its CRs, which progress bars write."""
    start = stream.peek(1)
    if not start or b"\n" in start.rstrip() or _BINARY.search(start, 0, 512):
        return False
    if not stream.seekable():
        return True
    if b"\r" in start:
        return _LONE_CR.search(start) is not None
    # Looking ahead for a long first line's end lets a plain file stay seekable.
    at, chunk = stream.tell(), b""
    while b"\n" not in chunk and b"\r" not in chunk and stream.tell() < settings.max_record_mb * MB:
        if not (chunk := stream.read(_CHUNK)):
            break
    stream.seek(at)
    return _LONE_CR.search(chunk) is not None and b"\n" not in chunk.rstrip()


def _with_newlines(stream: "io.BufferedReader[Any]") -> Iterator[bytes]:
    after_cr = False
    while chunk := stream.read1(_CHUNK):
        rest = chunk.removeprefix(b"\n") if after_cr else chunk
        after_cr = chunk.endswith(b"\r")
        yield rest.replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _wide_encoding(start: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if start.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows as ASCII with a zero byte beside each character.
    for text, zeros, encoding in ((0, 1, "utf-16-le"), (1, 0, "utf-16-be")):
        if start[zeros::2] == bytes(4) and all(9 <= byte < 127 for byte in start[text::2]):
            return encoding
    return None


def _as_utf8(stream: "io.BufferedReader[Any]", encoding: str) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(encoding)("surrogatepass")
    try:
        while chunk := stream.read1(_CHUNK):
            yield decoder.decode(chunk).encode("utf-8", "surrogatepass")
        yield decoder.decode(b"", final=True).encode("utf-8", "surrogatepass")
    except UnicodeDecodeError as error:
        raise BadInputError(f"the {encoding} text is cut off or damaged ({error.reason})") from None
