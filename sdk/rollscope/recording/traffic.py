"""The requests and WebSocket frames of a server, converted to records for the OpenEnv readers."""

import zlib
from collections import deque
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl

from rollscope import wire

KINDS = ("reset", "step", "state")
MAX_BODY = 32_000_000

_MAX_UNANSWERED = 64
_GZIP = b"\x1f\x8b"


@dataclass(frozen=True)
class Exchange:
    """An HTTP request and its reply. A body is None where it was too large or incomplete."""

    method: str
    path: str
    query: bytes
    session: str | None
    """The `X-Session-Id` header. It distinguishes episodes, and is not recorded."""
    request: bytes | None
    status: int
    reply: bytes | None


@dataclass(frozen=True)
class Frame:
    connection: int
    is_reply: bool
    content: bytes | str | None


@dataclass(frozen=True)
class Disconnect:
    connection: int


Event = Exchange | Frame | Disconnect


@dataclass(frozen=True)
class Call:
    channel: int | str
    """A WebSocket connection, or the path under which an environment answers HTTP."""
    session: str | None
    kind: str | None
    reply: dict[str, Any] | None
    """None where it could not be read."""
    records: list[dict[str, Any]]

    @property
    def result(self) -> dict[str, Any]:
        reply = self.reply or {}
        return _object(reply.get("data")) if reply.get("type") == "observation" else reply


def http_call(exchange: Exchange) -> Call:
    channel, _, kind = exchange.path.rstrip("/").rpartition("/")
    request, reply = _parsed(exchange.request), _parsed(exchange.reply)
    # The rest of a query may hold a credential.
    params = {k: v for k, v in parse_qsl(exchange.query.decode("latin-1")) if k == "session_id"}
    named = (_object(one).get("session_id") for one in (reply, params, request))
    session = next((str(one) for one in named if one not in (None, "")), exchange.session)
    record = {
        "method": exchange.method,
        "path": exchange.path,
        "params": params,
        "request": request,
        "status": exchange.status,
        "response": reply,
    }
    if exchange.status >= 400:
        return Call(channel, session, kind, {}, [record])
    return Call(channel, session, kind, reply if isinstance(reply, dict) else None, [record])


class Conversation:
    """Pairs the frames of one WebSocket. A client may send ahead, and replies come in order."""

    def __init__(self) -> None:
        self._unanswered: deque[dict[str, Any]] = deque(maxlen=_MAX_UNANSWERED)

    def call_ended_by(self, frame: Frame) -> Call | None:
        content = _parsed(frame.content)
        body = _object(content)
        kind = body["type"] if body.get("type") in KINDS else None
        if not frame.is_reply:
            if kind or frame.content is None:
                self._unanswered.append(body)
            return None
        is_answer = (
            body.get("type") in (*KINDS, "observation", "error")
            or "observation" in body
            or "error" in body
        )
        if not is_answer and (frame.content is not None or not self._unanswered):
            return None  # A greeting or a heartbeat
        while kind and self._unanswered and self._unanswered[0].get("type", kind) != kind:
            self._unanswered.popleft()
        request = self._unanswered.popleft() if self._unanswered else {}
        records = [{"direction": "send", "frame": request}] if request else []
        records.append({"direction": "recv", "frame": body})
        return Call(frame.connection, None, kind or request.get("type"), body or None, records)


def _parsed(content: bytes | str | None) -> Any:
    if isinstance(content, str):
        content = content.encode("utf-8", "surrogatepass")
    try:
        if content and content.startswith(_GZIP):  # Compressed by an inner middleware
            content = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(content, MAX_BODY)
        return wire.parse(content) if content else None
    except (ValueError, RecursionError, zlib.error):
        return None


def _object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
