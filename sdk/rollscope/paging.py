"""Reading a long list page by page."""

import sys
from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter
from typing import TypeVar

from rollscope.errors import ConflictError

Row = TypeVar("Row")

MAX_PAGE = 5000

_BY_ID = attrgetter("id")


def paged(
    fetch: Callable[[int, int], tuple[int, Sequence[Row]]],
    limit: int | None,
    identity: Callable[[Row], str] = _BY_ID,
) -> Iterator[Row]:
    """Yield up to `limit` rows. `fetch(offset, size)` returns the total and one page.

    An import or an undo can move rows between pages. That raises ConflictError, which is better
    than a list that repeats some rows and lacks others.
    """
    limit = sys.maxsize if limit is None else limit
    seen: set[str] = set()
    known = 0
    while True:
        total, rows = fetch(len(seen), min(MAX_PAGE, limit - len(seen)))
        if total < known or not seen.isdisjoint(map(identity, rows)):
            raise ConflictError("The run changed while it was being listed. List it again.")
        yield from rows
        seen.update(map(identity, rows))
        known = total
        if not rows or len(seen) >= min(total, limit):
            return
