"""The first bytes of a file that may still be growing, as a file that holds still."""

import io
import os
from pathlib import Path
from typing import Any


class FilePrefix(io.FileIO):
    def __init__(self, path: Path, size: int) -> None:
        super().__init__(path)
        self._size = size

    def readinto(self, buffer: Any, /) -> int | None:
        return super().readinto(memoryview(buffer)[: self._left()])

    def readall(self) -> bytes:
        return io.RawIOBase.readall(self)

    def read(self, size: int | None = -1, /) -> bytes:
        return super().read(self._left() if size is None or size < 0 else min(size, self._left()))

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        if whence == os.SEEK_END:
            return super().seek(min(self._size, super().seek(0, whence)) + offset)
        return super().seek(offset, whence)

    def _left(self) -> int:
        return max(self._size - self.tell(), 0)
