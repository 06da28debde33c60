"""Turning an exception into a `Problem` for the import report."""

from rollscope.errors import RollscopeError
from rollscope.reading import Problem, Reader
from rollscope_db.errors import is_outage


class DiskFullProblem(Problem, frozen=True):
    """The file is not at fault, so a worker keeps it and tries again."""


def problem_from(error: RollscopeError | OSError, file: str | None = None) -> Problem:
    """Leave out the path that an OSError holds, which may be of a scratch folder."""
    if not isinstance(error, OSError):
        return Problem(str(error), file=file)
    kind = DiskFullProblem if is_outage(error) else Problem
    return kind(error.strerror or str(error), file=file)


def reader_problem(reader: Reader, error: Exception, consequence: str) -> Problem:
    """Report an error in the file as it is, and any other as a crash of the reader."""
    if isinstance(error, RollscopeError | OSError):
        return problem_from(error)
    return Problem(f"the {reader.name} reader failed ({describe_failure(error)}); {consequence}")


def describe_failure(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"
