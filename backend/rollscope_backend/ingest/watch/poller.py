"""Noticing which files have changed. It polls, because network file systems send no events."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from rollscope.errors import NotFoundError
from rollscope.listing import Listing, is_clutter, list_files

_Stamp = tuple[int, int, int]
"""Size, time of change and inode."""


@dataclass
class PolledFile:
    stamp: _Stamp
    changed_at: float
    """By this machine's monotonic clock, since a file server's may be off."""
    has_grown: bool = False


class FilePoller:
    def __init__(self, paths: Sequence[Path], leave_out: Path) -> None:
        self.listing = Listing()
        self.files: dict[str, PolledFile] = {}
        self._paths = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100
        self._leave_out = leave_out
        self._stamps: dict[str, _Stamp] | None = None

    def poll(self) -> set[str]:
        """The names that are new or changed. While there are none, it costs a `stat` a file."""
        stamps = self._scan()
        if stamps == self._stamps:
            return set()
        is_first = self._stamps is None
        if self._stamps is None or stamps.keys() != self._stamps.keys():
            try:
                self.listing = list_files(filter(Path.exists, self._paths), self._leave_out)
            except NotFoundError:  # It went away just now.
                return set()
        self._stamps = stamps
        now, changed, files = time.monotonic(), set(), {}
        for name, path in self.listing.paths.items():
            if (stamp := stamps.get(str(path))) is None:
                self._stamps[str(path)] = (-1, 0, 0)  # It came after the scan: list it again.
            elif (before := self.files.get(name)) and before.stamp == stamp:
                files[name] = before
            else:
                age = max(0, time.time() - stamp[1] / 1e9) if is_first else 0
                files[name] = PolledFile(stamp, now - age, has_grown=before is not None)
                changed.add(name)
        self.files = files
        return changed

    def _scan(self) -> dict[str, _Stamp]:
        stamps: dict[str, _Stamp] = {}
        folders = []
        for path in self._paths:
            with suppress(OSError):
                if path.is_dir():
                    folders.append(str(path))
                else:
                    stamps[str(path)] = _stamp(path.stat())
        while folders:
            with suppress(OSError), os.scandir(folders.pop()) as entries:
                for entry in entries:
                    try:
                        if not entry.is_dir(follow_symlinks=False):
                            stamps[entry.path] = _stamp(entry.stat())
                        elif not is_clutter(entry.name) and entry.path != str(self._leave_out):
                            folders.append(entry.path)
                    except OSError:
                        continue
        return stamps


def _stamp(facts: os.stat_result) -> _Stamp:
    return facts.st_size, facts.st_mtime_ns, facts.st_ino
