"""Columns as bytes. A migration that changes this layout must empty `segments`."""

import msgspec
import numpy as np
import zstandard

from rollscope_db.columns import KEYS, LABELS, NUMBERS, Columns, Labels, Sparse


class _Layout(msgspec.Struct, array_like=True):
    keys: memoryview
    numbers: memoryview
    codes: memoryview
    names: list[tuple[str, ...]]
    metrics: dict[str, tuple[memoryview, memoryview]]


_decode = msgspec.msgpack.Decoder(_Layout).decode


def pack_columns(columns: Columns) -> bytes:
    def raw(values: object, kind: str) -> memoryview:
        return memoryview(np.asarray(values, kind).tobytes())

    layout = _Layout(
        raw([columns.keys[name] for name in KEYS], "<i8"),
        raw([columns.numbers[name] for name in NUMBERS], "<f8"),
        raw([columns.labels[name].codes for name in LABELS], "<i4"),
        [columns.labels[name].names for name in LABELS],
        {
            name: (raw(sparse.rows, "<i8"), raw(sparse.values, "<f8"))
            for name, sparse in columns.metrics.items()
        },
    )
    compressor = zstandard.ZstdCompressor(level=1, write_checksum=True)
    return compressor.compress(msgspec.msgpack.encode(layout))


def unpack_columns(data: bytes) -> Columns:
    layout = _decode(zstandard.decompress(data))
    keys = np.frombuffer(layout.keys, "<i8").reshape(len(KEYS), -1)
    numbers = np.frombuffer(layout.numbers, "<f8").reshape(len(NUMBERS), -1)
    codes = np.frombuffer(layout.codes, "<i4").reshape(len(LABELS), -1)
    return Columns(
        dict(zip(KEYS, keys, strict=True)),
        dict(zip(NUMBERS, numbers, strict=True)),
        dict(zip(LABELS, map(Labels, codes, layout.names), strict=True)),
        {
            name: Sparse(np.frombuffer(rows, "<i8"), np.frombuffer(values, "<f8"))
            for name, (rows, values) in layout.metrics.items()
        },
    )
