"""Transient failures of the store, as opposed to errors in what is being stored."""

import errno

from rollscope.errors import UnavailableError


class OutageError(UnavailableError):
    """The database or the blob store is unreachable, or out of space."""


def is_outage(error: BaseException | None) -> bool:
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    return isinstance(error, OutageError)
