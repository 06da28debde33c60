"""Reading a long list page by page."""

from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter
from typing import TypeVar

from rollscope.errors import ConflictError

Row = TypeVar("Row")

MAX_PAGE = 5000

_BY_ID = attrgetter("id")


def paged(
    fetch: Callable[[int, int], tuple[int, Sequence[Row]]],
    limit: int,
    identity: Callable[[Row], str] = _BY_ID,
) -> Iterator[Row]:
    """`fetch` takes an offset and a size, and gives the total and that page.

    An import or an undo can move rows between pages. Stopping beats a list that holds some rows
    twice and lacks others.
    """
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
