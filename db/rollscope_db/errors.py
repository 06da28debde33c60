"""Failures of the store that pass, as opposed to those of what is being stored."""

import errno

from rollscope.errors import UnavailableError


class OutageError(UnavailableError):
    """The database or the blob store is away, or out of space."""


def is_outage(error: BaseException | None) -> bool:
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    return isinstance(error, OutageError)
