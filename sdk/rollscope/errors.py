"""Every error that Rollscope raises on purpose. Messages say where, what, and what to do."""


class RollscopeError(Exception):
    """Base class. `status` is the HTTP status that carries the error between server and client."""

    status = 500


class InvalidRequestError(RollscopeError):
    """A filter, option or name makes no sense."""

    status = 400


class SignInError(RollscopeError):
    """The server needs a token, or the one given is unknown or revoked."""

    status = 401


class ForbiddenError(RollscopeError):
    """The caller's role does not allow this."""

    status = 403


class NotFoundError(RollscopeError):
    """The run, group, episode or import does not exist."""

    status = 404


class ConflictError(RollscopeError):
    """The request clashes with the current state: a taken name, an import that is still running."""

    status = 409


class LimitError(RollscopeError):
    """The input is past a limit. The message names the setting that raises it."""

    status = 413


class BadInputError(RollscopeError):
    """A file or record cannot be read. The importer adds the file's name and the line."""

    status = 422


class TooManyAttemptsError(RollscopeError):
    """Too many wrong tokens came from this address."""

    status = 429


class UnavailableError(RollscopeError):
    """The server or the store cannot be reached or used."""

    status = 503


_BY_STATUS = {kind.status: kind for kind in RollscopeError.__subclasses__()}


def error_for(status: int, message: str) -> RollscopeError:
    """The error that an HTTP status stands for."""
    return _BY_STATUS.get(status, RollscopeError)(message)
