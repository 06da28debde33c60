"""Filters written as Python arguments."""

from collections.abc import Iterable, Mapping

from rollscope.errors import InvalidRequestError

Where = str | Iterable[str]


def conditions(written: Iterable[Where], equal: Mapping[str, object]) -> tuple[str, ...]:
    """Convert `"reward<0.5"`, lists of such strings, and `outcome="error"` to API conditions."""
    found = []
    for where in written:
        is_many = isinstance(where, Iterable) and not isinstance(where, str | Mapping)
        for one in where if is_many else [where]:
            if not isinstance(one, str):
                raise InvalidRequestError(
                    f'{one!r} is not a condition. Write one like "reward<0.5" or outcome="error".'
                )
            found.append(one)
    return (*found, *(f"{name}={_text(name, value)}" for name, value in equal.items()))


def _text(name: str, value: object) -> str:
    if value is None:
        return "null"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Iterable) and not isinstance(value, str):
        raise InvalidRequestError(
            f'{name} takes one value. For a range, write "{name}>=1", "{name}<5".'
        )
    return str(value)
