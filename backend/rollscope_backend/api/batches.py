"""The route that loggers send to."""

import tempfile
from pathlib import Path

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool

from rollscope.batches import Receipt
from rollscope_backend.api.bodies import raw_body
from rollscope_backend.api.dependencies import TheCatalog, TheSettings
from rollscope_backend.api.replying import Reply, returns
from rollscope_backend.ingest.logged.receiving import receive_batch
from rollscope_backend.settings import MB

router = APIRouter(tags=["imports"])


@router.post("/batches", responses=returns(Receipt), openapi_extra=raw_body("application/zip"))
async def post_batch(request: Request, catalog: TheCatalog, settings: TheSettings) -> Reply:
    """Answers once the episodes are stored. Sending a batch again adds nothing."""
    with tempfile.TemporaryDirectory(prefix="rollscope-batch-") as folder:
        archive, scratch = Path(folder) / "batch.zip", Path(folder) / "unpacked"
        scratch.mkdir()
        with archive.open("wb") as file:
            async for data in request.stream():
                await run_in_threadpool(file.write, data)
                if file.tell() > settings.max_document_mb * MB:
                    raise settings.past_limit("The batch", "max_document_mb")
        return Reply(
            await run_in_threadpool(receive_batch, catalog.store, settings, archive, scratch)
        )
