"""Keeps other web sites out of a server that has no sign-in."""

import re
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rollscope.transport import is_loopback

_HOST = re.compile(r"([0-9A-Za-z.-]+|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?")

_HEADERS = {
    # Streamlit needs inline scripts and styles, and loads components from blob URLs. What matters
    # is that no text in a rollout can make the browser fetch anything from elsewhere.
    "Content-Security-Policy": (
        "default-src 'self'; script-src 'self' 'unsafe-inline' blob:; "
        "style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; font-src 'self' data:; "
        "object-src 'none'; base-uri 'self'; form-action 'self'; frame-ancestors 'self'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Pure ASGI, because Starlette's HTTP middleware would miss the websocket."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = _refusal(Headers(scope=scope))
        if refusal and scope["type"] == "websocket":
            return await send({"type": "websocket.close", "code": 1008})
        app = JSONResponse({"detail": refusal}, 403) if refusal else self._app
        return await app(scope, receive, send_with_headers)


def _refusal(headers: Headers) -> str | None:
    # Any port will do, since people reach a remote machine's loopback through SSH.
    host = _HOST.fullmatch(headers.get("host", ""))
    if not host or not is_loopback(host[1].strip("[]")):
        return "This server answers only to localhost. From another machine, forward its port."
    if "origin" not in headers:
        return None
    with suppress(ValueError):
        if urlsplit(headers["origin"]).netloc.lower() == host[0].lower():
            return None
    return "Requests from other web sites are refused."
