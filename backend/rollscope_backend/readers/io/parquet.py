"""A Parquet file's rows as records, a few at a time."""

import base64
import json
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import Any

from rollscope.errors import BadInputError, LimitError
from rollscope.reading import File, Problem, Record
from rollscope_backend.readers.io.file_access import seekable, settings_of
from rollscope_backend.settings import MB, Settings

MAGIC = b"PAR1"
CUT_OFF = (
    "the Parquet file is cut off: it lacks the footer, which is written last. "
    "Import it again once it is whole."
)
# Repeated values are stored once, so a row can be far larger than the file's own sizes say.
_MAX_BATCH_ROWS = 64
_BATCH_BYTES = 8 * MB


def parquet_columns(file: File) -> list[str]:
    """Return a Parquet file's column names, or an empty list for another kind of file.

    Raises BadInputError for Parquet that is cut off.
    """
    if not file.head.startswith(MAGIC):
        return []
    with _table(file) as table:
        return list(table.schema_arrow.names)


def parquet_records(file: File, columns: list[str] | None = None) -> Iterator[Record | Problem]:
    """Yield each row, or only its `columns`. `line` is the row number; `raw` is the row as JSON."""
    settings = settings_of(file)
    limit = settings.max_record_mb * MB
    number = 0
    try:
        with _table(file) as table:
            for batch in _batches(table, columns, settings):
                for row in _rows(batch):
                    number += 1
                    raw = json.dumps(row, ensure_ascii=False, default=_as_json).encode()
                    if len(raw) > limit:
                        yield Problem(str(settings.past_limit("the row", "max_record_mb")), number)
                    else:
                        yield Record(number, raw, json.loads(raw))
    except (BadInputError, LimitError) as error:
        yield Problem(str(error), number + 1 if number else None)


@contextmanager
def _table(file: File) -> Iterator[Any]:
    import pyarrow as pa  # It is slow to load, and seldom needed.
    from pyarrow import parquet

    if not file.head.startswith(MAGIC):
        raise BadInputError("it is not a Parquet file")
    with seekable(file) as stream:
        size = stream.seek(0, 2)
        stream.seek(max(size - len(MAGIC), 0))
        if size < 3 * len(MAGIC) or stream.read(len(MAGIC)) != MAGIC:
            raise BadInputError(CUT_OFF)
        try:
            yield parquet.ParquetFile(stream, buffer_size=MB, pre_buffer=False)
        except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
            detail = " ".join(str(error).split())[:200]
            raise BadInputError(f"the Parquet file is damaged ({detail})") from None


def _batches(table: Any, columns: list[str] | None, settings: Settings) -> Iterator[Any]:
    for index in range(table.num_row_groups):
        group = table.metadata.row_group(index)
        row_size = max(group.total_byte_size // max(group.num_rows, 1), 1)
        if row_size > settings.max_record_mb * MB:
            raise settings.past_limit("a row", "max_record_mb")
        rows = min(max(_BATCH_BYTES // row_size, 1), _MAX_BATCH_ROWS)
        yield from table.iter_batches(rows, [index], columns, use_threads=False)


def _rows(batch: Any) -> list[dict[str, Any]]:
    batch.validate(full=True)
    rows: list[dict[str, Any]] = batch.to_pylist(maps_as_pydicts="lossy")
    return rows


def _as_json(value: Any) -> Any:
    if isinstance(value, Decimal):
        return float(value)
    if not isinstance(value, bytes):
        return str(value)
    try:
        return value.decode()
    except UnicodeDecodeError:
        return base64.b64encode(value).decode()
