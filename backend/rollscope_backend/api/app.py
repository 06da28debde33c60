"""The API as an application of its own, to be mounted at `/api`."""

import pkgutil
from importlib import import_module
from typing import Literal

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from msgspec import Struct
from starlette.requests import ClientDisconnect

import rollscope
from rollscope.disk import cause_and_path
from rollscope.errors import InvalidRequestError, RollscopeError, UnavailableError
from rollscope_backend.api import routes
from rollscope_backend.api.auth.permissions import authorise
from rollscope_backend.api.responses import Reply, reply_schemas, returns
from rollscope_backend.services.findings.waiting import AnalysisWaiter
from rollscope_backend.services.media.render_queue import RenderQueue
from rollscope_backend.services.run_cache import RunCache
from rollscope_backend.settings import Settings
from rollscope_db.errors import is_outage

_ROUTERS = [
    import_module(module.name).router
    for module in pkgutil.iter_modules(routes.__path__, f"{routes.__name__}.")
]
_DETAIL = {"type": "object", "properties": {"detail": {"type": "string"}}, "required": ["detail"]}
_ERROR = {"description": "An error.", "content": {Reply.media_type: {"schema": _DETAIL}}}


class Health(Struct):
    status: Literal["ok"]
    version: str


def create_api(
    cache: RunCache, settings: Settings, *, auth: bool = False, patience: float = 0
) -> FastAPI:
    """With `auth`, it serves only what `AuthMiddleware` has let in.

    `patience` is how long a request that needs an analysis waits for a worker to take it.
    """
    api = FastAPIOffline(
        title="Rollscope",
        version=rollscope.__version__,
        redoc_url=None,
        static_url="/docs/assets",
        swagger_ui_parameters={"validatorUrl": None},
        responses={"default": _ERROR},
        separate_input_output_schemas=False,
    )
    api.state.cache = cache
    api.state.settings = settings
    api.state.auth = auth
    api.state.analyses = AnalysisWaiter(cache, settings, patience)
    api.state.render_queue = RenderQueue(cache.store.blobs, settings)
    api.add_api_route("/v1/health", health, responses=returns(Health), tags=["server"])
    for router in _ROUTERS:
        api.include_router(router, prefix="/v1", dependencies=[Depends(authorise)])
    for kind in (RollscopeError, RequestValidationError, ClientDisconnect, OSError, Exception):
        api.add_exception_handler(kind, _error_response)
    _document_replies(api)
    return api


async def health() -> Reply:
    return Reply(Health("ok", rollscope.__version__))


async def _error_response(_request: Request, error: Exception) -> Reply:
    """Every error is `{"detail": one sentence}`."""
    if isinstance(error, RequestValidationError):
        problems = (
            f"{'.'.join(map(str, e['loc'][1:])) or 'body'}: {e['msg']}" for e in error.errors()
        )
        error = InvalidRequestError("; ".join(problems))
    elif isinstance(error, ClientDisconnect):
        error = InvalidRequestError("The upload was cut off. Resume it.")
    elif isinstance(error, OSError) and is_outage(error):
        error = UnavailableError(f"The disk is full ({cause_and_path(error)}).")
    elif isinstance(error, OSError):
        error = UnavailableError(f"The data folder cannot be used: {error.strerror}.")
    elif not isinstance(error, RollscopeError):
        error = RollscopeError("The server failed. Its log has the details.")
    return Reply({"detail": str(error)}, error.status)


def _document_replies(api: FastAPI) -> None:
    generate = api.openapi

    def with_replies() -> dict[str, object]:
        document = generate()
        document["components"]["schemas"] |= reply_schemas()
        return document

    api.openapi = with_replies  # type: ignore[method-assign]
