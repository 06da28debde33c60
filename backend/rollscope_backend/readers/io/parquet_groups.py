"""A Parquet file's row groups: what each can expand to, and reading one in bounded memory.

The footer's sizes count a repeated value once, whether a dictionary or a run holds it. So they
bound only how many values there are, and the longest value of each dictionary bounds the rest.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from rollscope_backend.readers.io.arrow_sizes import row_sizes
from rollscope_backend.settings import MB

_WIDTHS = {"BOOLEAN": 1, "INT32": 4, "FLOAT": 4, "BYTE_ARRAY": 4}
_BATCH_ROWS = 1024
_BATCH_BYTES = 8 * MB
# What a batch's repeated text may expand to, if every value is as long as the longest.
_REPEAT_BYTES = 64 * MB
# Arrow's buffers for one value and its nesting levels, which double as they grow.
_DECODING_BYTES = 32
# Rollouts do not expand this much unless they are nearly all repetition.
_UNUSUAL_RATIO = 1000
_PROBE_ROWS = 64


def open_parquet(stream: IO[bytes], **options: Any) -> Any:
    return parquet.ParquetFile(stream, buffer_size=MB, pre_buffer=False, **options)


@dataclass(frozen=True)
class _Column:
    index: int
    is_list: bool
    values: int
    width: int
    stored: int
    encoded: int
    """Decompressed, but with repeated values still stored once."""
    encodings: str
    is_text: bool


class RowGroup:
    def __init__(self, stream: IO[bytes], metadata: Any, index: int) -> None:
        self._stream, self._metadata, self._index = stream, metadata, index
        group = metadata.row_group(index)
        self.rows: int = group.num_rows
        self._columns = [
            _column(at, group.column(at), metadata.schema.column(at))
            for at in range(group.num_columns)
        ]

    @property
    def least_row_size(self) -> int:
        return sum(column.width for column in self._columns if not column.is_list)

    @property
    def least_size(self) -> int:
        return sum(max(column.values * column.width, column.encoded) for column in self._columns)

    @property
    def greatest_size(self) -> int:
        return self.least_size + sum(
            column.encoded + column.values * longest for column, longest in self._repeats.items()
        )

    def may_exhaust(self, memory: float) -> bool:
        """Tell whether one row might not fit. Nothing says how the rows share a group's values."""
        decoded = sum(
            column.encoded + column.is_list * column.values * (_DECODING_BYTES + column.width)
            for column in self._columns
        )
        is_unusual = decoded > _UNUSUAL_RATIO * sum(column.stored for column in self._columns)
        return decoded > memory and (is_unusual or decoded > memory * self.rows)

    def batches(self, columns: list[str] | None = None) -> Iterator[Any]:
        """Text that may repeat enormously stays in its dictionary."""
        kept = [column for column in self._repeats if self._stays_in_dictionary(column)]
        repeats = sum(c.values * size for c, size in self._repeats.items() if c not in kept)
        batches = max(self.least_size / _BATCH_BYTES, repeats / _REPEAT_BYTES, 1)
        rows = min(max(int(self.rows / batches), 1), _BATCH_ROWS)
        yield from self._open(kept).iter_batches(rows, [self._index], columns, use_threads=False)

    def _stays_in_dictionary(self, column: _Column) -> bool:
        """Not the rule, since Arrow then copies all of the column's text so far for each batch."""
        longest = self._dictionary_longest.get(column, 0)
        if not column.is_list:
            return longest > MB
        size = column.values * longest
        return size > _REPEAT_BYTES and (
            column.encoded < _BATCH_BYTES or size > _UNUSUAL_RATIO * column.stored
        )

    @cached_property
    def _repeats(self) -> dict[_Column, int]:
        """The most bytes that one value of each text column can repeat from another."""
        return {
            column: self._dictionary_longest.get(column, column.encoded)
            if "DICTIONARY" in column.encodings or "DELTA_BYTE_ARRAY" in column.encodings
            else 0
            for column in self._columns
            if column.is_text
        }

    @cached_property
    def _dictionary_longest(self) -> dict[_Column, int]:
        """For the columns that are large enough to matter, and that Arrow reads as dictionaries."""
        return {
            column: longest
            for column in self._columns
            if column.is_text
            and "DICTIONARY" in column.encodings
            and "DELTA" not in column.encodings
            and column.values * column.encoded > _BATCH_BYTES
            and (longest := self._probe(column)) is not None
        }

    def _probe(self, column: _Column) -> int | None:
        """A column's first value brings its whole dictionary. That is usually in the first row."""
        reader = self._open([column]).reader
        for rows in 1, _PROBE_ROWS:
            for batch in reader.iter_batches(rows, [self._index], [column.index], False):
                leaf = _leaf(batch.column(0))
                if not pa.types.is_dictionary(leaf.type):
                    return None
                if len(leaf.dictionary):
                    return int(pc.max(pc.binary_length(leaf.dictionary)).as_py())
                if rows == 1:
                    break
        return 0

    def _open(self, as_dictionaries: Sequence[_Column]) -> Any:
        indices = [column.index for column in as_dictionaries]
        return open_parquet(self._stream, metadata=self._metadata, read_dictionary=indices)


def row_groups(stream: IO[bytes], metadata: Any) -> list[RowGroup]:
    return [RowGroup(stream, metadata, index) for index in range(metadata.num_row_groups)]


def expand_past(groups: Sequence[RowGroup], limit: float) -> bool:
    """Rows are measured only if the bounds leave it open."""
    if sum(group.least_size for group in groups) > limit:
        return True
    if sum(group.greatest_size for group in groups) <= limit:
        return False
    for group in groups:
        for batch in group.batches():
            limit -= int(row_sizes(batch).unpacked.sum())
            if limit < 0:
                return True
    return False


def _column(index: int, chunk: Any, schema: Any) -> _Column:
    width = _WIDTHS.get(chunk.physical_type, 8)
    if chunk.physical_type == "FIXED_LEN_BYTE_ARRAY":
        width = schema.length
    elif schema.logical_type.type == "INT":
        width = json.loads(schema.logical_type.to_json())["bitWidth"] // 8
    return _Column(
        index,
        is_list=schema.max_repetition_level > 0,
        values=chunk.num_values,
        width=width,
        stored=chunk.total_compressed_size,
        encoded=chunk.total_uncompressed_size,
        encodings=" ".join(chunk.encodings),
        is_text=chunk.physical_type == "BYTE_ARRAY",
    )


def _leaf(array: Any) -> Any:
    while pa.types.is_nested(array.type):
        array = array.field(0) if pa.types.is_struct(array.type) else array.values
    return array
