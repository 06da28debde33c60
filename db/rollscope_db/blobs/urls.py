"""Opening the blob store that a URL names."""

import re
from pathlib import Path
from urllib.parse import unquote

from rollscope.errors import UnavailableError
from rollscope_db.blobs.base import Blobs
from rollscope_db.blobs.local import FolderBlobs

_S3_URL = re.compile(r"s3://[\w.-]+(/(?!\.\.?(/|$))[\w.=+-]+)*/?", re.ASCII)


def open_blobs(data: Path, url: str | None, cache_bytes: float, *, use_role: bool) -> Blobs:
    if url is None:
        return FolderBlobs(data / "blobs")
    if url.startswith("file:///"):
        root = Path(unquote(url.removeprefix("file://")))
        return FolderBlobs(root, root.as_uri())
    if _S3_URL.fullmatch(url):
        from rollscope_db.blobs.s3 import S3Blobs

        return S3Blobs(url.rstrip("/"), data / "blob-cache", cache_bytes, use_role)
    # The URL is not quoted, since it may hold a key.
    raise UnavailableError(
        "ROLLSCOPE_BLOB_URL should look like s3://bucket/prefix or file:///path/to/folder. Keys "
        "and the endpoint go in AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL."
    )
