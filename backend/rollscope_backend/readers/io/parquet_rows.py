"""A Parquet file's rows as Python values. A row past a limit is refused before it is expanded."""

from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from rollscope.reading import Problem
from rollscope_backend.readers.io.arrow_sizes import row_sizes
from rollscope_backend.readers.io.parquet_groups import RowGroup, expand_past, row_groups
from rollscope_backend.settings import MB, Settings

Numbered = tuple[int, dict[str, Any]]

_BYTES_AT_ONCE = 8 * MB


class ParquetRows:
    """In a file past the expansion limit, only the rows within an equal share of it are kept."""

    def __init__(self, stream: IO[bytes], metadata: Any, settings: Settings) -> None:
        self._settings = settings
        self._groups = row_groups(stream, metadata)
        self._memory = settings.max_record_memory_mb * MB
        self._share = float("inf")
        self._is_share_reported = False

    def read(self, columns: list[str] | None) -> Iterator[Numbered | Problem]:
        limit = self._settings.max_expansion_mb * MB
        safe = [group for group in self._groups if not group.may_exhaust(self._memory)]
        if expand_past(safe, limit):
            self._share = limit / max(sum(group.rows for group in safe), 1)
        first = 1
        for group in self._groups:
            yield from self._group(group, first, columns)
            first += group.rows

    def _group(
        self, group: RowGroup, first: int, columns: list[str] | None
    ) -> Iterator[Numbered | Problem]:
        if group.may_exhaust(self._memory):
            rows = f"rows {first:,} to {first + group.rows - 1:,}" if group.rows > 1 else "the row"
            error = self._settings.past_limit(
                f"the memory needed to unpack {rows}", "max_record_memory_mb"
            )
            yield Problem(str(error), first)
        elif group.least_row_size > self._share:
            yield from self._past_share(first)
        else:
            for batch in group.batches(columns):
                yield from self._batch(batch, first)
                first += len(batch)

    def _batch(self, batch: Any, first: int) -> Iterator[Numbered | Problem]:
        batch.validate(full=True)
        sizes = row_sizes(batch)
        is_too_long = sizes.text > self._settings.max_record_mb * MB
        is_past_share = sizes.unpacked > self._share
        is_refused = is_too_long | is_past_share | (sizes.memory > self._memory)
        changes = np.diff(np.cumsum(sizes.memory * ~is_refused) // _BYTES_AT_ONCE) > 0
        ends = [*(np.flatnonzero(changes | np.diff(is_refused)) + 1).tolist(), len(batch)]
        for start, end in zip([0, *ends], ends, strict=False):
            if not is_refused[start:end].any():
                rows = batch.slice(start, end - start).to_pylist(maps_as_pydicts="lossy")
                yield from enumerate(rows, first + start)
                continue
            for at in range(start, end):
                if is_past_share[at]:
                    yield from self._past_share(first + at)
                elif is_too_long[at]:
                    error = self._settings.past_limit("the row", "max_record_mb")
                    yield Problem(str(error), first + at)
                else:
                    yield Problem(str(self._settings.past_record_memory("the row")), first + at)

    def _past_share(self, number: int) -> Iterator[Problem]:
        if not self._is_share_reported:
            self._is_share_reported = True
            error = self._settings.past_limit("the unpacked size", "max_expansion_mb")
            left_out = f"This row and every other above {int(self._share):,} bytes were left out."
            yield Problem(f"{error} {left_out}", number)
