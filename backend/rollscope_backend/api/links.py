"""Permanent links, which stay the same however the pages are arranged."""

from urllib.parse import urlencode

from fastapi import APIRouter
from fastapi.responses import RedirectResponse

router = APIRouter(include_in_schema=False)


@router.api_route("/e/{episode_id}", methods=["GET", "HEAD"])
async def open_episode(
    episode_id: str, turn: str | None = None, view: str | None = None, find: str | None = None
) -> RedirectResponse:
    given = {"id": episode_id, "turn": turn, "view": view, "find": find}
    query = {name: value for name, value in given.items() if value is not None}
    return RedirectResponse(f"../episode?{urlencode(query)}")


@router.api_route("/g/{group_id}", methods=["GET", "HEAD"])
async def open_group(group_id: str) -> RedirectResponse:
    return RedirectResponse(f"../group?{urlencode({'id': group_id})}")
