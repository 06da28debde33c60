"""Keeps other web sites out, and takes a proxy's sub-path off each request."""

import re
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rollscope.transport import is_loopback

_HOST = re.compile(r"([0-9A-Za-z.-]+|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?")

_HEADERS = {
    # Streamlit needs inline scripts and styles, and loads components from blob URLs. What matters
    # is that no text in an episode can make the browser fetch anything from elsewhere.
    "Content-Security-Policy": (
        "default-src 'self'; script-src 'self' 'unsafe-inline' blob:; "
        "style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; font-src 'self' data:; "
        "object-src 'none'; base-uri 'self'; form-action 'self'; frame-ancestors 'self'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class HostCheckMiddleware:
    """Pure ASGI, because Starlette's HTTP middleware would miss the websocket."""

    def __init__(self, app: ASGIApp, public_url: str | None = None, *, auth: bool = False) -> None:
        self._app = app
        self._auth = auth
        public = urlsplit(public_url or "")
        default_port = ":443" if public.scheme == "https" else ":80"
        self._origin = f"{public.scheme}://{public.netloc.lower().removesuffix(default_port)}"
        self._prefix = public.path

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        rejection = self._rejection_reason(Headers(scope=scope))
        if rejection and scope["type"] == "websocket":
            return await send({"type": "websocket.close", "code": 1008})
        app = self._app
        if rejection:
            app = JSONResponse({"detail": rejection}, 403)
        elif scope["path"] == self._prefix and scope["type"] == "http":
            app = RedirectResponse(f"{self._prefix}/")
        return await app(self._rewrite_scope(scope), receive, send_with_headers)

    def _rejection_reason(self, headers: Headers) -> str | None:
        # Without sign-in, a site could point its own name at this address. Any port will do,
        # since people reach a remote machine's loopback through SSH.
        host = _HOST.fullmatch(headers.get("host", ""))
        if not host or not (self._auth or is_loopback(host[1].strip("[]"))):
            return "Without --auth this server answers only to localhost."
        if "origin" not in headers or headers["origin"].lower() == self._origin:
            return None
        with suppress(ValueError):
            if urlsplit(headers["origin"]).netloc.lower() == host[0].lower():
                return None
        return (
            "Requests from other web sites are refused. Behind a proxy, set ROLLSCOPE_PUBLIC_URL."
        )

    def _rewrite_scope(self, scope: Scope) -> Scope:
        scope = dict(scope)
        # Some proxies pass the sub-path on, and some take it off.
        if self._prefix and scope["path"].startswith(f"{self._prefix}/"):
            scope["path"] = scope["path"].removeprefix(self._prefix)
            scope["raw_path"] = scope["raw_path"].removeprefix(self._prefix.encode())
        if scope["type"] == "websocket":
            # Origin is checked. If it differed from Host, Streamlit would look up its public IP.
            del MutableHeaders(scope=scope)["origin"]
        return scope
