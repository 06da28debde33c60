"""A file's fingerprint, and its relation to a stored stream."""

import posixpath
from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import xxhash

from rollscope import __version__, wire
from rollscope.errors import BadInputError, LimitError
from rollscope.reading import File, ImportOptions, Line, Reader
from rollscope_backend.ids import key_of
from rollscope_backend.readers.io.file_access import ends_in_newline
from rollscope_backend.readers.io.file_tree import TreeFile
from rollscope_backend.readers.toolkit import paths
from rollscope_db.queries.streams import RECORD_HASH_BYTES, Stream

Relation = Literal["continues", "older_copy", "overlaps", "unrelated"]

_CHUNK = 1 << 20


@dataclass(frozen=True)
class Fingerprint:
    """A file's records as hashes, taken without parsing them."""

    records: bytes
    start_key: int
    name_key: int
    digest: int
    """A hash of everything that decides what reading the file gives."""
    is_marked: bool = False
    """Its reader identifies it, by more than the file itself."""

    @property
    def size(self) -> int:
        return len(self.records) // RECORD_HASH_BYTES


def fingerprint_of(
    file: TreeFile, reader: Reader, companions: Iterable[File], options: ImportOptions
) -> Fingerprint:
    if marks := _marks(file, reader):
        return _marked(marks, reader, [file, *companions], options)
    hashes, unfinished = ([_content_key(file)], False) if file.is_binary else _record_keys(file)
    everything = np.array(hashes, "<i8").tobytes()
    records = everything[:-RECORD_HASH_BYTES] if unfinished and len(hashes) > 1 else everything
    scope = repr(
        (reader.name, reader.scope(file), paths.split_of(file.name), paths.rank_of(file.name))
    )
    others = [_content_key(companion) for companion in companions]
    return Fingerprint(
        records,
        start_key=key_of(scope.encode() + records[:RECORD_HASH_BYTES]),
        name_key=key_of(scope + posixpath.basename(file.name)),
        digest=key_of(repr((__version__, scope, options, others)).encode() + everything),
    )


def _marks(file: File, reader: Reader) -> Sequence[bytes] | None:
    try:
        return reader.marks(file)
    except Exception:  # Reading the file meets the same fault, and reports it.
        return None


def _marked(
    marks: Sequence[bytes], reader: Reader, files: Sequence[File], options: ImportOptions
) -> Fingerprint:
    """Names and paths play no part, since any of a group's files can stand for it."""
    records = np.array([key_of(mark) for mark in marks], "<i8").tobytes()
    contents = [(file.name, _content_key(file)) for file in files]
    return Fingerprint(
        records,
        start_key=key_of(reader.name.encode() + marks[0]),
        name_key=key_of(reader.name.encode() + records),
        digest=key_of(repr((__version__, options, contents)).encode() + records),
        is_marked=True,
    )


def relation(file: Fingerprint, stream: Stream) -> Relation:
    """Compare a file with a stream that has the same first record or the same name."""
    if file.records.startswith(stream.records):
        return "continues"
    if stream.records.startswith(file.records):
        return "older_copy"
    if file.name_key != stream.name_key:
        return "unrelated"
    before, now = (Counter(array("q", records)) for records in (stream.records, file.records))
    kept = (before & now).total()
    if kept and before.total() - kept <= stream.problems:
        return "continues"  # No more records are gone than were bad, so it has been repaired.
    return "overlaps" if 2 * kept > before.total() else "unrelated"


def _record_keys(file: TreeFile) -> tuple[Sequence[int], bool]:
    """Each record's hash, and whether the last one may be only half written."""
    keys = array("q")
    last = b""
    try:
        for piece in file.pieces():
            last = piece.raw if isinstance(piece, Line) else b""
            keys.append(key_of(last))
    except (BadInputError, LimitError):
        keys.append(key_of(b""))  # The reader will meet the same fault, and report it.
        return keys, True
    if not last.startswith(b"{"):
        return keys, not last or not ends_in_newline(file)
    try:
        wire.parse(last)
    except (ValueError, RecursionError):
        return keys, True
    return keys, False


def _content_key(file: File) -> int:
    digest = xxhash.xxh3_64()
    try:
        with file.open() as stream:
            while chunk := stream.read(_CHUNK):
                digest.update(chunk)
    except (BadInputError, LimitError, OSError):
        digest.update(b"unreadable")
    return digest.intdigest() >> 1
