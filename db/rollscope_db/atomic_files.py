"""Writing files so that a kill or a power cut leaves each whole or absent."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from rollscope.disk import writing_to


@contextmanager
def atomic_write(path: Path, draft: Path | None = None) -> Iterator[IO[bytes]]:
    """Writes under another name first, so that the file is whole or absent."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = draft or path.with_name(f".{secrets.token_hex(8)}")
    try:
        with (
            writing_to(path),
            open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file,
        ):
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def sync_folder(folder: Path) -> None:
    """A new name survives a power cut only once its folder is on disk too."""
    with suppress(PermissionError, FileNotFoundError):  # Windows opens no folder.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            with suppress(OSError):  # Nor can every network file system do it.
                os.fsync(descriptor)
        finally:
            os.close(descriptor)
