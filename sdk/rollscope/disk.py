"""Naming the path in the error of a failed write, which the system does only for a failed open."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def writing_to(path: Path | str) -> Iterator[None]:
    """Give `path` to a system error that names none. For a file with no name, pass its folder."""
    try:
        yield
    except OSError as error:
        if error.errno is None or error.filename is not None:
            raise
        raise OSError(error.errno, error.strerror, str(path)) from error


def cause_and_path(error: OSError) -> str:
    cause = error.strerror or str(error)
    return f"{cause}: {error.filename}" if error.filename else cause
