"""Every error that Rollscope raises on purpose. Messages say where, what, and what to do."""


class RollscopeError(Exception):
    """The base class of Rollscope's errors. `status` is the HTTP status that carries it."""

    status = 500


class InvalidRequestError(RollscopeError):
    """A filter, option or name is not valid."""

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
    """The request conflicts with the current state, such as a taken name or a running import."""

    status = 409


class LimitError(RollscopeError):
    """The input exceeds a limit. The message names the setting that raises the limit."""

    status = 413


class BadInputError(RollscopeError):
    """A file or record cannot be read. The importer adds the file's name and the line."""

    status = 422


class TooManyAttemptsError(RollscopeError):
    """Too many wrong tokens came from this IP address."""

    status = 429


class UnavailableError(RollscopeError):
    """The server or the store cannot be reached or used."""

    status = 503


_BY_STATUS = {kind.status: kind for kind in RollscopeError.__subclasses__()}


def error_for(status: int, message: str) -> RollscopeError:
    """Return the error that an HTTP status stands for."""
    return _BY_STATUS.get(status, RollscopeError)(message)
