"""A client for a Rollscope server. Its calls are grouped by subject, one module each."""

import copy
from typing import Self

from rollscope.client.imports import ImportCalls
from rollscope.client.lists import ListCalls
from rollscope.client.team import TeamCalls
from rollscope.transport import Transport, connection_from_environment


class Client(ListCalls, ImportCalls, TeamCalls):
    """Safe to share between threads. `run` is a run's name or id."""

    def __init__(
        self, server: str | None = None, token: str | None = None, *, direct: bool = False
    ) -> None:
        """The defaults are ROLLSCOPE_SERVER and ROLLSCOPE_TOKEN. `direct` bypasses HTTP proxies."""
        self._transport = Transport(*connection_from_environment(server, token), direct=direct)

    def with_token(self, token: str | None) -> Self:
        """A client for another caller, which shares this one's connections."""
        other = copy.copy(self)
        other._transport = self._transport.with_token(token)
        return other

    def close(self) -> None:
        self._transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
