"""Routes for columns, their scans, and rescoring."""

from typing import Annotated

import msgspec
from fastapi import APIRouter, Depends, Query, Request, Response

from rollscope.columns import Column, Results, SourceListing
from rollscope.errors import InvalidRequestError
from rollscope.rescoring import Rescoring
from rollscope_backend.api.auth.permissions import TheIdentity
from rollscope_backend.api.dependencies import Offset, TheRun, TheRunCache, TheSettings, Where
from rollscope_backend.api.request_bodies import TheScan, limited_body, raw_body
from rollscope_backend.api.responses import Reply, returns
from rollscope_backend.services import rescoring
from rollscope_backend.services.scans import definitions, sent_values, source_browser, unscanned

router = APIRouter(tags=["columns"])

_COLUMN = "/runs/{run}/columns/{name}"
_MSGPACK = "application/vnd.msgpack"


async def _body(request: Request, settings: TheSettings) -> bytes:
    return await limited_body(request, settings, "The list of values", "max_record_mb")


def _results(request: Request, body: Annotated[bytes, Depends(_body)]) -> Results:
    codec = msgspec.msgpack if request.headers.get("content-type") == _MSGPACK else msgspec.json
    try:
        results: Results = codec.decode(body, type=Results)
    except (ValueError, RecursionError) as error:
        raise InvalidRequestError(
            f"The body needs the lists `ids` and `values` ({error})."
        ) from None
    return results


TheResults = Annotated[Results, Depends(_results)]


@router.get("/runs/{run}/columns", responses=returns(list[Column]))
def list_columns(cache: TheRunCache, run: TheRun) -> Reply:
    return Reply(definitions.list_columns(cache, run))


@router.get(_COLUMN, responses=returns(Column))
def get_column(cache: TheRunCache, run: TheRun, name: str) -> Reply:
    return Reply(definitions.get_column(cache, run, name))


@router.put(_COLUMN, responses=returns(Column))
def define_column(
    cache: TheRunCache,
    identity: TheIdentity,
    run: TheRun,
    name: str,
    scan: TheScan,
    rescan: bool = False,
) -> Reply:
    """Start a scan. The same definition resumes it, unless `rescan`. Another is a new version."""
    author = identity.caller.name
    return Reply(definitions.define_column(cache, run, author, name, scan, rescan=rescan))


@router.delete(_COLUMN, status_code=204)
def remove_column(cache: TheRunCache, run: TheRun, name: str) -> None:
    definitions.remove_column(cache.store, run, name)


@router.post(f"{_COLUMN}/cancel", responses=returns(Column))
def cancel_scan(cache: TheRunCache, run: TheRun, name: str) -> Reply:
    return Reply(definitions.cancel_scan(cache, run, name))


@router.put(f"{_COLUMN}/alert", responses=returns(Column))
def set_alert(cache: TheRunCache, run: TheRun, name: str, threshold: str = "") -> Reply:
    """Alert when the column's mean in a live run passes `>0.2` or `<0.5`. Empty removes it."""
    return Reply(definitions.set_alert(cache, run, name, threshold))


@router.put(
    f"{_COLUMN}/values", responses=returns(Column), openapi_extra=raw_body(Reply.media_type)
)
def set_values(
    cache: TheRunCache,
    identity: TheIdentity,
    run: TheRun,
    name: str,
    results: TheResults,
    origin: str = "the API",
) -> Reply:
    """Make a column of `{"ids": [...], "values": [...]}`. `origin` says where they are from."""
    return Reply(sent_values.set_values(cache, run, identity.caller.name, name, origin, results))


@router.get(f"{_COLUMN}/unscanned", response_class=Response)
def get_unscanned(
    cache: TheRunCache, run: TheRun, name: str, start: Offset = 0, failed: bool = False
) -> Response:
    """The next episodes for a user's function, as MessagePack. `Client.scan_function` calls it."""
    batch = unscanned.unscanned_episodes(cache, run, name, min(start, 2**62), or_failed=failed)
    return Response(msgspec.msgpack.encode(batch), media_type=_MSGPACK)


@router.post(f"{_COLUMN}/results", status_code=204, openapi_extra=raw_body(_MSGPACK))
def store_results(
    cache: TheRunCache,
    run: TheRun,
    name: str,
    attempt: int,
    results: TheResults,
    last: bool = False,
) -> None:
    """What a user's function returned. `Client.scan_function` calls it."""
    sent_values.store_results(cache, run, name, attempt, results, is_last=last)


@router.get("/episodes/{episode_id}/source/fields", responses=returns(SourceListing))
def list_source_fields(
    cache: TheRunCache, episode_id: str, path: str = "", offset: Offset = 0
) -> Reply:
    """Up to 100 entries of the source record, or of the object or list at `path`."""
    return Reply(source_browser.source_fields(cache, episode_id, path, min(offset, 2**62)))


@router.get("/runs/{run}/rescore", responses=returns(Rescoring))
def rescore(
    cache: TheRunCache,
    run: TheRun,
    weights: Annotated[str, Query(description="The other reward: `NAME=WEIGHT,NAME=WEIGHT`.")],
    where: Where = None,
) -> Reply:
    return Reply(rescoring.rescore(cache, run, weights, where or ()))


@router.get("/runs/{run}/reward-weights", responses=returns(dict[str, float]))
def get_reward_weights(cache: TheRunCache, run: TheRun) -> Reply:
    """The weights by which the components sum to the reward. Empty if none do."""
    return Reply(rescoring.reward_weights(cache, run))
