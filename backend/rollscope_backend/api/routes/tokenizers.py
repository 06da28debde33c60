"""Routes for a run's tokenizer."""

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool

from rollscope.memory import Decoding, Tokenizer
from rollscope_backend.api.dependencies import TheRun, TheRunCache, TheSettings
from rollscope_backend.api.request_bodies import TheHubModel, limited_body, raw_body
from rollscope_backend.api.responses import Reply, returns
from rollscope_backend.ingest.tokenizers.hub import hub_tokenizer
from rollscope_backend.ingest.tokenizers.redecode import give_tokenizer
from rollscope_backend.ingest.tokenizers.stored import describe_tokenizer
from rollscope_backend.tokenizer import RunTokenizer

router = APIRouter(tags=["tokenizers"])


@router.get("/runs/{run}/tokenizer", responses=returns(Tokenizer | None))
def get_tokenizer(cache: TheRunCache, run: TheRun) -> Reply:
    return Reply(describe_tokenizer(cache.store, run))


@router.put("/runs/{run}/tokenizer", responses=returns(Decoding), openapi_extra=raw_body())
async def upload_tokenizer(
    request: Request,
    cache: TheRunCache,
    settings: TheSettings,
    run: TheRun,
    name: str = "tokenizer.json",
) -> Reply:
    """Decode the run with the `tokenizer.json` in the body. `name` only labels it."""
    json = await limited_body(request, settings, "The tokenizer", "max_document_mb")
    tokenizer = await run_in_threadpool(RunTokenizer, name, json)
    return Reply(await run_in_threadpool(give_tokenizer, cache.store, run, tokenizer))


@router.post("/runs/{run}/tokenizer", responses=returns(Decoding))
def fetch_tokenizer(
    cache: TheRunCache, settings: TheSettings, run: TheRun, hub: TheHubModel
) -> Reply:
    """Decode the run with a model's tokenizer, which the server fetches from the hub."""
    return Reply(give_tokenizer(cache.store, run, hub_tokenizer(hub.model.strip(), settings)))
