"""HTTP calls to a Rollscope server, with failures raised as RollscopeError."""

import copy
import ipaddress
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import httpx

from rollscope import wire
from rollscope.disk import writing_to
from rollscope.errors import InvalidRequestError, RollscopeError, UnavailableError, error_for

T = TypeVar("T")


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _api_url(server: str) -> httpx.URL:
    with suppress(httpx.InvalidURL, UnicodeError):
        url = httpx.URL(f"{server}/api/v1/")
        has_host_and_port = url.host and 0 < (url.port or 80) < 65536
        if (
            url.scheme in ("http", "https")
            and has_host_and_port
            and not (url.query or url.fragment)
        ):
            return url
    raise InvalidRequestError(
        f"{server!r} is not a server URL. Write one like http://localhost:8501."
    )


def connection_from_environment(server: str | None, token: str | None) -> tuple[str, str | None]:
    """Return the server and token, defaulting to ROLLSCOPE_SERVER and ROLLSCOPE_TOKEN."""
    server = server or os.environ.get("ROLLSCOPE_SERVER") or "http://127.0.0.1:8501"
    return server, os.environ.get("ROLLSCOPE_TOKEN") if token is None else token


def _authorization(token: str | None) -> dict[str, str]:
    token = (token or "").strip()
    # httpx would quote a malformed header, token and all, in its error.
    if not re.fullmatch(r"[!-~]*", token):
        raise InvalidRequestError("The token contains invalid characters. Copy it again.")
    return {"Authorization": f"Bearer {token}"} if token else {}


def _without_empty(params: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in params.items() if value not in (None, "")}


class Transport:
    def __init__(
        self,
        server: str,
        token: str | None = None,
        *,
        direct: bool = False,
        via: httpx.BaseTransport | None = None,
    ) -> None:
        """`direct` bypasses HTTP proxies. `via` carries the requests in place of the network."""
        self._headers = _authorization(token)
        self.server = (server if "://" in server else f"http://{server}").rstrip("/")
        self.server = self.server.removesuffix("/api/v1")
        url = _api_url(self.server)
        self._http = httpx.Client(
            base_url=url,
            transport=via,
            timeout=httpx.Timeout(600, connect=10),
            # A proxy named in the environment could not reach this machine's loopback.
            trust_env=not (direct or is_loopback(url.host)),
        )

    def with_token(self, token: str | None) -> "Transport":
        """Return a transport that uses another token and shares this one's connections."""
        other = copy.copy(self)
        other._headers = _authorization(token)
        return other

    def call(
        self, kind: type[T], method: str, path: str, body: object = None, /, **params: Any
    ) -> T:
        content = None if body is None else wire.encode(body)
        return self.decode(self.send(method, path, content, "application/json", **params), kind)

    def send(
        self, method: str, path: str, content: bytes | None, content_type: str, /, **params: Any
    ) -> bytes:
        with self._translate_errors():
            response = self._http.request(
                method,
                path,
                params=_without_empty(params),
                content=content,
                headers=self._headers | ({} if content is None else {"Content-Type": content_type}),
            )
        if not response.is_success:
            raise self._error(response)
        return response.content

    def download(self, path: str, out: Path, /, **params: Any) -> str:
        """Stream the reply to a file, with no time limit, and return its media type."""
        no_read_timeout = httpx.Timeout(None, connect=10)
        with (
            self._translate_errors(),
            self._http.stream(
                "GET",
                path,
                params=_without_empty(params),
                headers=self._headers,
                timeout=no_read_timeout,
            ) as response,
        ):
            if not response.is_success:
                response.read()
                raise self._error(response)
            with writing_to(out), out.open("wb") as file:
                file.writelines(response.iter_bytes())
            return str(response.headers.get("Content-Type", ""))

    def decode(self, content: bytes, kind: type[T]) -> T:
        try:
            return wire.decode(content, kind)
        except ValueError as error:
            raise UnavailableError(
                f"{self.server} does not answer like a Rollscope server ({error})."
            ) from None

    def close(self) -> None:
        self._http.close()

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except UnicodeEncodeError:
            raise InvalidRequestError("The request holds text that is not valid Unicode.") from None
        except httpx.InvalidURL as error:
            raise InvalidRequestError(f"The request cannot be sent ({error}).") from None
        except httpx.HTTPError as error:
            raise UnavailableError(
                f"No answer from {self.server} ({error}). Is `rollscope serve` running there?"
            ) from error

    def _error(self, response: httpx.Response) -> RollscopeError:
        status = response.status_code
        with suppress(ValueError, KeyError, TypeError):
            return error_for(status, str(response.json()["detail"]))
        message = f"{self.server} answered {status} {response.reason_phrase}."
        # The API's errors have a `detail`. One without is from a proxy or a stopping server.
        return UnavailableError(message) if response.is_server_error else RollscopeError(message)
