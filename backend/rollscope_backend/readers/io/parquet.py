"""A Parquet file's rows as records, a few at a time."""

import base64
import json
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import IO, Any

from rollscope.errors import BadInputError, LimitError
from rollscope.reading import File, Problem, Record
from rollscope_backend.readers.io.file_access import seekable, settings_of
from rollscope_backend.settings import MB

MAGIC = b"PAR1"
CUT_OFF = (
    "the Parquet file is cut off: it lacks the footer, which is written last. "
    "Import it again once it is whole."
)


def parquet_columns(file: File) -> list[str]:
    """Return a Parquet file's column names, or an empty list for another kind of file.

    Raises BadInputError for Parquet that is cut off.
    """
    if not file.head.startswith(MAGIC):
        return []
    with _table(file) as (_, table):
        return list(table.schema_arrow.names)


def parquet_records(file: File, columns: list[str] | None = None) -> Iterator[Record | Problem]:
    """Yield each row, or only its `columns`. `line` is the row number; `raw` is the row as JSON."""
    from rollscope_backend.readers.io.parquet_rows import ParquetRows  # It loads pyarrow.

    settings = settings_of(file)
    limit = settings.max_record_mb * MB
    number = 0
    try:
        with _table(file) as (stream, table):
            for found in ParquetRows(stream, table.metadata, settings).read(columns):
                if isinstance(found, Problem):
                    number = found.line or number
                    yield found
                    continue
                number, row = found
                raw = json.dumps(row, ensure_ascii=False, default=_as_json).encode()
                if len(raw) > limit:
                    yield Problem(str(settings.past_limit("the row", "max_record_mb")), number)
                else:
                    yield Record(number, raw, json.loads(raw))
    except (BadInputError, LimitError) as error:
        yield Problem(str(error), number + 1 if number else None)


@contextmanager
def _table(file: File) -> Iterator[tuple[IO[bytes], Any]]:
    import pyarrow as pa  # It is slow to load, and seldom needed.

    from rollscope_backend.readers.io.parquet_groups import open_parquet

    if not file.head.startswith(MAGIC):
        raise BadInputError("it is not a Parquet file")
    with seekable(file) as stream:
        size = stream.seek(0, 2)
        stream.seek(max(size - len(MAGIC), 0))
        if size < 3 * len(MAGIC) or stream.read(len(MAGIC)) != MAGIC:
            raise BadInputError(CUT_OFF)
        try:
            yield stream, open_parquet(stream)
        except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
            detail = " ".join(str(error).split())[:200]
            raise BadInputError(f"the Parquet file is damaged ({detail})") from None


def _as_json(value: Any) -> Any:
    if isinstance(value, Decimal):
        return float(value)
    if not isinstance(value, bytes):
        return str(value)
    try:
        return value.decode()
    except UnicodeDecodeError:
        return base64.b64encode(value).decode()
