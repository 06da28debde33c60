"""Turning an exception into a `Problem` for the import report."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import ClassVar, Protocol

from rollscope.disk import cause_and_path
from rollscope.errors import LimitError, RollscopeError
from rollscope.reading import Problem
from rollscope_db.errors import is_outage


class _Named(Protocol):
    name: ClassVar[str]


class DiskFullProblem(Problem, frozen=True):
    """The file is not at fault, so a worker keeps it and tries again."""


class LimitAtLineError(LimitError):
    """A limit on the whole file, which ends its reading at `line`."""

    line: int | None = None


@contextmanager
def limits_placed_at(line: Callable[[], int]) -> Iterator[None]:
    try:
        yield
    except LimitError as error:
        placed = LimitAtLineError(f"{error} The rest of the file was not read.")
        placed.line = line()
        raise placed from None


def problem_from(error: RollscopeError | OSError, file: str | None = None) -> Problem:
    """An OSError's path may be in a scratch folder, so it is given only for a full disk."""
    if not isinstance(error, OSError):
        line = error.line if isinstance(error, LimitAtLineError) else None
        return Problem(str(error), line, file)
    if is_outage(error):
        return DiskFullProblem(cause_and_path(error), file=file)
    return Problem(error.strerror or str(error), file=file)


def reader_problem(reader: _Named, error: Exception, consequence: str) -> Problem:
    """Report an error in the file as it is, and any other as a crash of the reader."""
    if isinstance(error, RollscopeError | OSError):
        return problem_from(error)
    return Problem(f"the {reader.name} reader failed ({describe_failure(error)}); {consequence}")


def describe_failure(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"
