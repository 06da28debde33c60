"""Media, addressed by the SHA-256 of their bytes."""

import os
import re
import shutil
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Protocol
from urllib.parse import unquote

from rollscope.errors import NotFoundError, UnavailableError

OWNER = "rollscope-owner"
"""The file that says which database a place belongs to."""

_S3_URL = re.compile(r"s3://[\w.-]+(/(?!\.\.?(/|$))[\w.=+-]+)*/?", re.ASCII)


class Blobs(Protocol):
    """Can be pickled, for another process on this machine."""

    url: str
    """Empty for the data folder."""

    def put(self, contents: Mapping[str, bytes | Path]) -> None:
        """Each blob is whole or absent."""

    def missing(self, blobs: Collection[str]) -> list[str]: ...

    def get(self, blob: str) -> bytes: ...

    def file(self, blob: str) -> Path:
        """A local file, to open at once and only to read. Video is too large to get whole."""

    def delete(self, blobs: Collection[str]) -> None: ...

    def owner(self) -> str | None: ...

    def set_owner(self, owner: str) -> None: ...


def open_blobs(data: Path, url: str | None, cache_bytes: float, *, use_role: bool) -> Blobs:
    if url is None:
        return FolderBlobs(data / "blobs")
    if url.startswith("file:///"):
        root = Path(unquote(url.removeprefix("file://")))
        return FolderBlobs(root, root.as_uri())
    if _S3_URL.fullmatch(url):
        from rollscope_db.s3_blobs import S3Blobs

        return S3Blobs(url.rstrip("/"), data / "blob-cache", cache_bytes, use_role)
    # It is not quoted, since people do put keys in addresses.
    raise UnavailableError(
        "ROLLSCOPE_BLOB_URL should look like s3://bucket/prefix or file:///path/to/folder. Keys "
        "and the endpoint go in AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL."
    )


class FolderBlobs:
    """Implements `Blobs`."""

    def __init__(self, root: Path, url: str = "") -> None:
        self.root = root
        self.url = url

    def put(self, contents: Mapping[str, bytes | Path]) -> None:
        for blob, content in contents.items():
            with drafting(self._path(blob)) as draft:
                if isinstance(content, Path):
                    with content.open("rb") as source:
                        shutil.copyfileobj(source, draft)
                else:
                    draft.write(content)

    def missing(self, blobs: Collection[str]) -> list[str]:
        return [blob for blob in blobs if not self._path(blob).exists()]

    def get(self, blob: str) -> bytes:
        return self.file(blob).read_bytes()

    def file(self, blob: str) -> Path:
        if self.missing([blob]):
            raise NotFoundError(f"The blob {blob} is missing from {self.root}.")
        return self._path(blob)

    def delete(self, blobs: Collection[str]) -> None:
        for blob in blobs:
            self._path(blob).unlink(missing_ok=True)

    def owner(self) -> str | None:
        with suppress(FileNotFoundError):
            return (self.root / OWNER).read_text(errors="replace").strip()
        return None

    def set_owner(self, owner: str) -> None:
        with drafting(self.root / OWNER) as draft:
            draft.write(owner.encode())

    def _path(self, blob: str) -> Path:
        return self.root / blob_key(blob)


def blob_key(blob: str) -> str:
    """The same in a folder and in a bucket, so that copying moves a store."""
    return f"{blob[:2]}/{blob}"


@contextmanager
def drafting(path: Path) -> Iterator[IO[bytes]]:
    """Writes under another name first, so that the file is whole or absent."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".", delete=False) as draft:
        try:
            yield draft
            draft.flush()
            os.fsync(draft.fileno())
        except BaseException:
            Path(draft.name).unlink()
            raise
    Path(draft.name).replace(path)
