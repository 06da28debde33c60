"""The two cookies: a member's session, and a guest's share links."""

from typing import Literal

from starlette.requests import HTTPConnection
from starlette.responses import Response

from rollscope_backend.services.access.identities import hash_of

Cookie = Literal["session", "shares"]


def read(request: HTTPConnection, cookie: Cookie) -> str:
    return request.cookies.get(_name(request, cookie), "")


def write(
    request: HTTPConnection, response: Response, cookie: Cookie, value: str, seconds: int
) -> None:
    # With no path, the browser takes that of the page, which is right under any sub-path.
    response.set_cookie(
        _name(request, cookie),
        value,
        max_age=seconds,
        path=None,
        secure=request.headers.get("origin", "").startswith("https:"),
        httponly=True,
        samesite="lax",
    )


def _name(request: HTTPConnection, cookie: Cookie) -> str:
    """Cookies ignore ports, and people forward several servers to their own localhost."""
    return f"rollscope_{cookie}_{hash_of(request.headers.get('host', ''))[:6]}"
