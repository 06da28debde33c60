"""Media, addressed by the SHA-256 of their bytes."""

import os
import shutil
import tempfile
from pathlib import Path

from rollscope.errors import NotFoundError


class FolderBlobs:
    def __init__(self, root: Path) -> None:
        self._root = root

    def put(self, blob: str, content: bytes | Path) -> None:
        """Written under another name first, so that a blob is whole or absent."""
        path = self._path(blob)
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".", delete=False) as draft:
            try:
                if isinstance(content, Path):
                    with content.open("rb") as source:
                        shutil.copyfileobj(source, draft)
                else:
                    draft.write(content)
                draft.flush()
                os.fsync(draft.fileno())
            except BaseException:
                Path(draft.name).unlink()
                raise
        Path(draft.name).replace(path)

    def has(self, blob: str) -> bool:
        return self._path(blob).exists()

    def get(self, blob: str) -> bytes:
        return self.file(blob).read_bytes()

    def file(self, blob: str) -> Path:
        """A local file with its content, for reading only. Video is too large to get whole."""
        if not self.has(blob):
            raise NotFoundError(f"The blob {blob} is missing from {self._root}.")
        return self._path(blob)

    def delete(self, blob: str) -> None:
        self._path(blob).unlink(missing_ok=True)

    def _path(self, blob: str) -> Path:
        return self._root / blob[:2] / blob
