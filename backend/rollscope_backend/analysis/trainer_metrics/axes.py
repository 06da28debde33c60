"""Noticing a series whose steps may not be the episodes' training steps. None is ever shifted."""

_LAG = 5
"""By how many steps a live job's episodes may trail its metrics."""


def axis_warning(first: int, last: int, episodes: tuple[int, int] | None) -> str | None:
    if episodes is None:
        return None
    start, end = episodes
    if last > 1.5 * end + _LAG:
        return (
            f"Its steps run to {last:,} and the episodes' to {end:,}. It may count something "
            "else, such as updates or tokens."
        )
    if first - start == last - end and abs(first - start) == 1 and start < end:
        return (
            f"Its steps run from {first:,} to {last:,} and the episodes' from {start:,} to "
            f"{end:,}. They may be off by one."
        )
    return None
