"""The pages that need no credential: signing in and out, and opening a share link."""

from html import escape
from pathlib import Path
from string import Template
from urllib.parse import parse_qsl, urlencode

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from rollscope.errors import LimitError, RollscopeError, SignInError
from rollscope_backend import ids
from rollscope_backend.api.auth import cookies
from rollscope_backend.api.auth.rate_limit import RateLimiter
from rollscope_backend.services.access import tokens
from rollscope_backend.services.access.identities import MAX_SHARES, identify, secrets_in
from rollscope_backend.services.access.shares import MAX_DAYS
from rollscope_db.store import Store

_PAGE = Template(Path(__file__).with_name("login.html").read_text(encoding="utf-8"))
_FORM_BYTES = 4096

_SIGN_IN = """<form method="post">
<label for="token">Your token</label>
<input id="token" name="token" type="password" autocomplete="current-password" required autofocus>
<button>Sign in</button>
<small>An admin of this server can make one for you.</small>
</form>"""

_OPEN_SHARE = """<form method="post" action="share">
<input type="hidden" name="secret"><input type="hidden" name="turn">
<noscript>This link needs JavaScript.</noscript>
</form>
<script>
const [secret, turn = ""] = location.hash.slice(1).split("&turn=");
const form = document.forms[0];
form.secret.value = secret;
form.turn.value = turn;
form.submit();
</script>"""


class LoginPages:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._rate_limiter = RateLimiter()

    def routes(self) -> list[Route]:
        return [
            Route("/sign-in", self._sign_in, methods=["GET", "POST"]),
            Route("/sign-out", self._sign_out, methods=["POST"]),
            Route("/share", self._share, methods=["GET", "POST"]),
        ]

    async def _sign_in(self, request: Request) -> Response:
        if request.method != "POST":
            return _page(_SIGN_IN)
        try:
            token = (await _form(request)).get("token", "").strip()
            self._rate_limiter.check(request.scope)
            session = await run_in_threadpool(tokens.open_session, self._store, token)
            if session is None:
                self._rate_limiter.record_failure(request.scope)
                raise SignInError("This token is unknown, or was revoked.")
        except RollscopeError as error:
            return _page(_SIGN_IN, error)
        # After "./", no value can name another site.
        response = RedirectResponse("./" + request.query_params.get("next", "").lstrip("/\\."), 303)
        cookies.write(request, response, "session", session, tokens.SESSION_SECONDS)
        return response

    async def _sign_out(self, request: Request) -> Response:
        if session := cookies.read(request, "session"):
            await run_in_threadpool(tokens.close_session, self._store, session)
        response = RedirectResponse("sign-in", 303)
        cookies.write(request, response, "session", "", 0)
        return response

    async def _share(self, request: Request) -> Response:
        if request.method != "POST":
            return _page(_OPEN_SHARE)
        try:
            form = await _form(request)
            self._rate_limiter.check(request.scope)
            secret = next(iter(secrets_in(form.get("secret", ""))), "")
            guest = await run_in_threadpool(identify, self._store, secret)
            if guest is None or not guest.caller.shared:
                self._rate_limiter.record_failure(request.scope)
                raise SignInError("This link has expired, was revoked, or is incomplete.")
        except RollscopeError as error:
            return _page("<p>Ask whoever sent it for a new one.</p>", error)
        target = guest.caller.shared[0]
        turn = f"?{urlencode({'turn': form['turn']})}" if form.get("turn") else ""
        response = RedirectResponse(
            f"{'g' if ids.is_group_id(target) else 'e'}/{target}{turn}", 303
        )
        held = list(dict.fromkeys([secret, *secrets_in(cookies.read(request, "shares"))]))
        cookies.write(request, response, "shares", ".".join(held[:MAX_SHARES]), MAX_DAYS * 86400)
        return response


async def _form(request: Request) -> dict[str, str]:
    body = b""
    async for piece in request.stream():
        body += piece
        if len(body) > _FORM_BYTES:
            raise LimitError("That is far too long to be a token.")
    return dict(parse_qsl(body.decode("latin-1")))


def _page(content: str, problem: RollscopeError | None = None) -> Response:
    html = _PAGE.substitute(content=content, problem=escape(str(problem or "")))
    return HTMLResponse(html, problem.status if problem else 200, {"Cache-Control": "no-store"})
