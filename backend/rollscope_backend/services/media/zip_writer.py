"""Zip files whose bytes depend on their content alone."""

import re
from collections.abc import Iterable
from typing import IO
from zipfile import ZipFile, ZipInfo


def member(archive: ZipFile, name: str) -> IO[bytes]:
    info = ZipInfo(name)  # Dated 1980, not now.
    info.compress_type = archive.compression
    info.external_attr = 0o644 << 16
    return archive.open(info, "w", force_zip64=True)


def safe_names(names: Iterable[str]) -> list[str]:
    """Turn uploaded names into safe file names that differ even if case is ignored."""
    taken: dict[str, str] = {}
    for name in names:
        stem = re.sub(r"[^\w.-]", "_", name)[:60].strip(".") or "_"
        safe, count = stem, 1
        while safe.lower() in taken:
            count += 1
            safe = f"{stem}_{count}"
        taken[safe.lower()] = safe
    return list(taken.values())


def trajectory(place: int) -> str:
    """Name files as rlrender does."""
    return f"traj_{place:03}"
