"""Routes for imports: create one, upload its files, start it, and read its report.

A logger's batches arrive here too.
"""

import tempfile
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request
from fastapi.concurrency import run_in_threadpool

from rollscope.batches import Receipt
from rollscope.disk import writing_to
from rollscope.imports import Format, Import, NewImport, Round, Undone, Upload
from rollscope.previews import Preview
from rollscope_backend.api.dependencies import Offset, TheRunCache, TheSettings
from rollscope_backend.api.request_bodies import (
    AnyNewImport,
    TheFindings,
    TheImportOptions,
    TheNewImport,
    raw_body,
)
from rollscope_backend.api.responses import Reply, returns
from rollscope_backend.ingest.logger.batch_import import receive_batch
from rollscope_backend.ingest.uploads.staging import uploads_of
from rollscope_backend.readers.registry import readers
from rollscope_backend.services import import_changes, imports, uploads
from rollscope_backend.settings import MB

router = APIRouter(tags=["imports"])

FileName = Annotated[str, Query(description="Within the import, such as `rollouts/12.jsonl`.")]


@router.get("/formats", responses=returns(list[Format]))
def list_formats() -> Reply:
    return Reply([Format(reader.name, reader.title) for reader in readers().values()])


@router.get("/imports", responses=returns(list[Import]))
def list_imports(cache: TheRunCache, run: str | None = None) -> Reply:
    """The latest imports, with shortened reports."""
    return Reply(imports.list_imports(cache.store, cache.run(run).id if run else None))


@router.post("/imports", status_code=201, responses=returns(Import, 201))
def create_import(cache: TheRunCache, settings: TheSettings, request: TheNewImport) -> Reply:
    job = imports.create_import(cache.store, request, uploaded=True)
    if request.continues is not None:
        uploads_of(cache.store, settings).discard(job.id)
    return Reply(imports.describe_import(job), 201)


@router.get("/imports/{import_id}", responses=returns(Import))
def get_import(cache: TheRunCache, import_id: str) -> Reply:
    return Reply(imports.get_import(cache.store, import_id))


@router.put("/imports/{import_id}/files", responses=returns(Upload), openapi_extra=raw_body())
async def put_file(
    request: Request,
    cache: TheRunCache,
    settings: TheSettings,
    import_id: str,
    path: FileName,
    offset: Offset = 0,
    content_length: Annotated[int, Header(include_in_schema=False)] = 0,
) -> Reply:
    """Send a file, or the piece of it that starts at `offset`. The body is streamed to disk."""
    receiver = await run_in_threadpool(
        uploads.Receiver, cache.store, settings, import_id, path, offset, content_length
    )
    try:
        async for data in request.stream():
            await run_in_threadpool(receiver.write, data)
    finally:
        upload = await run_in_threadpool(receiver.close)
    return Reply(upload)


@router.get("/imports/{import_id}/files", responses=returns(Upload))
def get_upload(cache: TheRunCache, settings: TheSettings, import_id: str, path: FileName) -> Reply:
    """How much of a file has arrived, which is where a dropped upload resumes."""
    return Reply(uploads.received_so_far(cache.store, settings, import_id, path))


@router.post("/imports/{import_id}/preview", responses=returns(Preview))
def preview_import(
    cache: TheRunCache,
    settings: TheSettings,
    import_id: str,
    options: TheImportOptions,
    seconds: Annotated[float, Query(ge=0, le=60, description="How long to read for.")] = 1,
    only_if_unclear: bool = False,
    run: Annotated[str, Query(description="A run's name, to forecast what would change.")] = "",
    replace: bool = False,
    reset_options: bool = False,
) -> Reply:
    """What the files that have arrived would import with these options. Nothing is stored."""
    request = NewImport(run, options=options, replace=replace, reset_options=reset_options)
    return Reply(
        uploads.preview_upload(
            cache.store, settings, import_id, request, seconds, only_if_unclear=only_if_unclear
        )
    )


@router.delete("/imports/{import_id}", status_code=204)
def discard_import(cache: TheRunCache, settings: TheSettings, import_id: str) -> None:
    """Forget an import that has not been started, with its files."""
    uploads.discard_upload(cache.store, settings, import_id)


@router.post("/imports/{import_id}/start", responses=returns(Import))
def start_import(cache: TheRunCache, import_id: str, request: AnyNewImport = None) -> Reply:
    """A body replaces the run and the options that the import was created with."""
    return Reply(uploads.start_import(cache.store, import_id, request))


@router.post("/imports/{import_id}/summary", responses=returns(Import))
def sum_up_import(cache: TheRunCache, import_id: str, findings: TheFindings) -> Reply:
    """Make the report of a continued import cover all its rounds."""
    return Reply(imports.merge_import_reports(cache.store, import_id, findings))


@router.get("/imports/{import_id}/rounds", responses=returns(list[Round]))
def list_rounds(cache: TheRunCache, import_id: str) -> Reply:
    """The rounds of a followed path that can be undone, newest first."""
    return Reply(imports.list_rounds(cache.store, import_id))


@router.post("/imports/{import_id}/replace", responses=returns(Import))
def replace_earlier(cache: TheRunCache, import_id: str) -> Reply:
    """Supersede the earlier files that this import's files were kept beside."""
    return Reply(import_changes.replace_earlier(cache.store, import_id))


@router.post("/imports/{import_id}/undo", responses=returns(Undone))
def undo_import(
    cache: TheRunCache,
    settings: TheSettings,
    import_id: str,
    round_number: Annotated[int | None, Query(alias="round", description="Only this one.")] = None,
    dry_run: Annotated[bool, Query(description="Only count what would change.")] = False,
) -> Reply:
    """Restore the run to what it would be without this import."""
    return Reply(
        import_changes.undo_import(cache.store, settings, import_id, round_number, dry_run=dry_run)
    )


@router.post("/batches", responses=returns(Receipt), openapi_extra=raw_body("application/zip"))
async def post_batch(request: Request, cache: TheRunCache, settings: TheSettings) -> Reply:
    """Answers once the episodes are stored. Sending a batch again adds nothing."""
    with tempfile.TemporaryDirectory(prefix="rollscope-batch-") as folder:
        archive, scratch = Path(folder) / "batch.zip", Path(folder) / "unpacked"
        scratch.mkdir()
        with writing_to(archive), archive.open("wb") as file:
            async for data in request.stream():
                await run_in_threadpool(file.write, data)
                if file.tell() > settings.max_document_mb * MB:
                    raise settings.past_limit("The batch", "max_document_mb")
        return Reply(
            await run_in_threadpool(receive_batch, cache.store, settings, archive, scratch)
        )
