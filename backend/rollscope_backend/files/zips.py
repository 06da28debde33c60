"""Reading the members of a zip in bounded memory."""

import lzma
import struct
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, cast

ZIP_DAMAGE = (
    EOFError,
    NotImplementedError,  # an unknown compression method
    RuntimeError,  # an encrypted member
    ValueError,
    lzma.LZMAError,
    struct.error,
    zipfile.BadZipFile,
    zlib.error,
)

_CHUNK = 1 << 20
# zipfile expands all the bzip2 or LZMA data that it has read at once, and 50 bytes of bzip2 can
# hold 45 MB. It bounds only deflate by itself.
_SIPS = {zipfile.ZIP_BZIP2: 64, zipfile.ZIP_LZMA: 4096}


def member_chunks(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    """A member's content. It never exceeds the size that the member declares."""
    size = _SIPS.get(member.compress_type, _CHUNK)
    with cast(zipfile.ZipExtFile, archive.open(member)) as stream:
        stream.MIN_READ_SIZE = min(size, stream.MIN_READ_SIZE)
        while chunk := stream.read1(size):
            yield chunk


def unpacked_size(stream: IO[bytes]) -> int:
    """What a zip's members add up to. 0 for any other stream, and for a damaged zip."""
    try:
        if stream.read(4) != b"PK\x03\x04":
            return 0
        with zipfile.ZipFile(stream) as archive:
            return sum(member.file_size for member in archive.infolist())
    except (*ZIP_DAMAGE, OSError):
        return 0
    finally:
        stream.seek(0)
