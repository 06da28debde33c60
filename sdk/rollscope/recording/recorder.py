"""The ASGI middleware. It passes every message on as it is, and keeps a reference to its body."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable, MutableMapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from rollscope.logging.delivery import log
from rollscope.logging.logger import Logger
from rollscope.recording.backlog import Backlog
from rollscope.recording.traffic import KINDS, MAX_BODY, Disconnect, Exchange, Frame

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
App = Callable[[Message, Receive, Send], Awaitable[None]]


class Recorder:
    """ASGI middleware that records the episodes of a negotiation or OpenEnv server.

    It never raises. Errors become warnings of the `rollscope` logger in Python's `logging`.
    """

    def __init__(
        self,
        app: App,
        run: str,
        server: str | None = None,
        token: str | None = None,
        *,
        idle_seconds: float = 600,
        memory_mb: float = 256,
        spool: str | Path | None = None,
        spool_mb: float = 2000,
    ) -> None:
        """Wrap `app`, and log its episodes to `run`.

        An episode with no call for `idle_seconds` is logged as unfinished. Once open episodes fill
        `memory_mb`, so are those that have been idle longest. The other arguments are those of
        `Logger`.
        """
        self.app = app
        self._new_logger = partial(Logger, run, server, token, spool=spool, spool_mb=spool_mb)
        self._idle_seconds, self._memory_mb = idle_seconds, memory_mb
        self._connections = itertools.count()
        self._backlog = self._start()

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        """Pass a request to the app unchanged, recording its reset, step and state calls."""
        if self._backlog and not self._backlog.is_running:  # Forked, or served a second time
            self._backlog = self._start()
        backlog, kind = self._backlog, scope["type"]
        if backlog and kind == "http" and _is_call(scope):
            await self._http(backlog, scope, receive, send)
        elif backlog and kind == "websocket":
            await self._websocket(backlog, scope, receive, send)
        elif backlog and kind == "lifespan":
            await self.app(scope, receive, partial(self._close_at_shutdown, send))
        else:
            await self.app(scope, receive, send)

    def close(self) -> None:
        """Log the open episodes and stop. It also runs at server shutdown and process exit."""
        if self._backlog:
            self._backlog.close()

    def _start(self) -> Backlog | None:
        try:
            limits = float(self._idle_seconds), float(self._memory_mb) * 1e6
            return Backlog(self._new_logger(), *limits)
        except Exception as error:
            log.warning("Rollscope records nothing: %s", error)
            return None

    async def _http(self, backlog: Backlog, scope: Message, receive: Receive, send: Send) -> None:
        # Routers rewrite the scope.
        request_head = (
            scope["method"],
            scope["path"],
            scope.get("query_string", b""),
            _session(scope),
        )
        request, reply, status = _Body(), _Body(), 500

        def note_request(message: Message) -> None:
            if message["type"] == "http.request":
                request.add(message)

        def note_reply(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
            elif message["type"] == "http.response.body":
                reply.add(message)
                if reply.is_whole:
                    finish()

        def finish() -> None:
            if not 300 <= status < 400:  # After a redirect, the client repeats the call.
                backlog.put(Exchange(*request_head, request.content(), status, reply.content()))

        try:
            await self.app(scope, *_tapped(receive, note_request, send, note_reply))
        finally:
            if not reply.is_whole:
                with suppress(Exception):
                    finish()

    async def _websocket(
        self, backlog: Backlog, scope: Message, receive: Receive, send: Send
    ) -> None:
        connection = next(self._connections)

        def note(message: Message) -> None:
            if content := message.get("text") or message.get("bytes"):
                is_reply = message["type"] == "websocket.send"
                kept = content if isinstance(content, str) else bytes(content)
                backlog.put(Frame(connection, is_reply, kept if len(kept) <= MAX_BODY else None))

        try:
            await self.app(scope, *_tapped(receive, note, send, note))
        finally:
            backlog.put(Disconnect(connection))

    async def _close_at_shutdown(self, send: Send, message: Message) -> None:
        """Close here, because after SIGTERM uvicorn ends the process without exit handlers."""
        if message["type"].startswith("lifespan.shutdown."):
            try:
                await asyncio.to_thread(self.close)
            except RuntimeError:  # The event loop is not asyncio's.
                self.close()
        await send(message)


class _Body:
    def __init__(self) -> None:
        self._chunks: list[bytes] = []
        self._size = 0
        self.is_whole = False

    def add(self, message: Message) -> None:
        chunk = message.get("body", b"")
        self._size += len(chunk)
        if chunk and self._size <= MAX_BODY:
            self._chunks.append(bytes(chunk))
        self.is_whole = not message.get("more_body")

    def content(self) -> bytes | None:
        return b"".join(self._chunks) if self.is_whole and self._size <= MAX_BODY else None


def _tapped(
    receive: Receive,
    note_received: Callable[[Message], None],
    send: Send,
    note_sent: Callable[[Message], None],
) -> tuple[Receive, Send]:
    async def tapped_receive() -> Message:
        message = await receive()
        with suppress(Exception):
            note_received(message)
        return message

    async def tapped_send(message: Message) -> None:
        with suppress(Exception):  # Before sending, or the client's next call could overtake it.
            note_sent(message)
        await send(message)

    return tapped_receive, tapped_send


def _is_call(scope: Message) -> bool:
    name = scope["path"].rstrip("/").rpartition("/")[2]
    return name in KINDS and scope["method"] in ("GET", "POST")


def _session(scope: Message) -> str | None:
    found = (value for name, value in scope.get("headers", ()) if name == b"x-session-id")
    return next(found, b"").decode("latin-1") or None
