"""Identifies the holder of a secret. Nothing is cached, so a revocation takes effect at once."""

import getpass
import hashlib
import re
import secrets
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from rollscope.team import Caller
from rollscope.wire import printable
from rollscope_db.queries import credentials
from rollscope_db.store import Store

Kind = Literal["rst", "rss", "rsg"]
"""The prefix of a secret: a token, a session, or a guest's share link."""

MAX_SHARES = 20
"""A guest presents all its links at once, joined by dots."""

_SECRET = re.compile(r"rs[tsg]_[A-Za-z0-9_-]{43}")


@dataclass(frozen=True)
class Identity:
    caller: Caller
    token: str | None = None
    """The hash of the token behind it."""


def new_secret(kind: Kind) -> str:
    return f"{kind}_{secrets.token_urlsafe(32)}"


def hash_of(secret: str) -> str:
    """A secret has 256 random bits, so a fast hash without salt is enough."""
    return hashlib.sha256(secret.encode("utf-8", "replace")).hexdigest()


def secrets_in(text: str) -> list[str]:
    return [part for part in text.split(".")[:MAX_SHARES] if _SECRET.fullmatch(part)]


def identify(store: Store, secret: str) -> Identity | None:
    digests = [hash_of(one) for one in secrets_in(secret)]
    if not digests:
        return None
    with store.reading() as connection:
        if secret.startswith("rsg_"):
            shares = [share for share, _ in credentials.live_shares(connection, digests)]
            guest = Caller(
                name="guest",
                role="guest",
                signs_in=True,
                shared=tuple(share.target for share in shares),
                shared_with_columns=tuple(share.target for share in shares if share.with_columns),
            )
            return Identity(guest) if shares else None
        is_session = secret.startswith("rss_")
        find = credentials.token_of_session if is_session else credentials.token_hashed
        token = find(connection, digests[0])
    if token is None:
        return None
    return Identity(Caller(name=token.name, role=token.role, signs_in=True), token.hash)


def owner() -> Identity:
    """The identity used when sign-in is off."""
    name = "owner"
    with suppress(KeyError, OSError):
        name = printable(getpass.getuser())
    return Identity(Caller(name=name, role="admin", signs_in=False))
