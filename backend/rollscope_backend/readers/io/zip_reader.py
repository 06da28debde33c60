"""Reading the members of a zip in bounded memory."""

import copy
import lzma
import struct
import zipfile
import zlib
from collections.abc import Generator
from typing import IO, cast

import zstandard

ZIP_MAGIC = b"PK\x03\x04"
ZIP_DAMAGE = (
    EOFError,
    NotImplementedError,  # an unknown compression method
    RuntimeError,  # an encrypted member
    ValueError,
    lzma.LZMAError,
    struct.error,
    zipfile.BadZipFile,
    zlib.error,
    zstandard.ZstdError,
)

_CHUNK = 1 << 20
_ZSTD = 93
# zipfile expands all the bzip2 or LZMA data that it has read at once, and 50 bytes of bzip2 can
# hold 45 MB. It bounds only deflate by itself.
_READ_SIZES = {zipfile.ZIP_BZIP2: 64, zipfile.ZIP_LZMA: 4096}


def first_member_name(head: bytes) -> str:
    """Known even where a zip is cut off and has lost its index. Empty for other files."""
    if not head.startswith(ZIP_MAGIC):
        return ""
    return head[30 : 30 + int.from_bytes(head[26:28], "little")].decode("latin-1")


def member_chunks(
    archive: zipfile.ZipFile, member: zipfile.ZipInfo, chunk_size: int = _CHUNK
) -> Generator[bytes, None, None]:
    """A member's content. It never exceeds the size that the member declares."""
    if member.compress_type == _ZSTD:
        yield from _zstd_chunks(archive, member, chunk_size)
        return
    size = _READ_SIZES.get(member.compress_type, chunk_size)
    with cast(zipfile.ZipExtFile, archive.open(member)) as stream:
        stream.MIN_READ_SIZE = min(size, stream.MIN_READ_SIZE)
        while chunk := stream.read1(size):
            yield chunk


def _zstd_chunks(
    archive: zipfile.ZipFile, member: zipfile.ZipInfo, chunk_size: int
) -> Generator[bytes, None, None]:
    """zipfile knows zstd only from Python 3.14, so it is asked for the bytes as they are stored."""
    stored = copy.copy(member)
    stored.compress_type, stored.file_size = zipfile.ZIP_STORED, member.compress_size
    del stored.CRC
    left, checksum = member.file_size, 0
    with archive.open(stored) as packed:
        stream = zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True)
        while left and (chunk := stream.read(min(left, chunk_size))):
            left, checksum = left - len(chunk), zlib.crc32(chunk, checksum)
            yield chunk
    if left or checksum != member.CRC:
        raise zipfile.BadZipFile(f"Bad CRC-32 for file {member.filename!r}")


def unpacked_size(stream: IO[bytes]) -> int:
    """What a zip's members add up to. 0 for any other stream, and for a damaged zip."""
    try:
        if stream.read(4) != ZIP_MAGIC:
            return 0
        with zipfile.ZipFile(stream) as archive:
            return sum(member.file_size for member in archive.infolist())
    except (*ZIP_DAMAGE, OSError):
        return 0
    finally:
        stream.seek(0)
