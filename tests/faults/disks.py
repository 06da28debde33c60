"""A small disk that a test can fill."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest


class Disk:
    def __init__(self, folder, is_mounted):
        self.folder, self._is_mounted = folder, is_mounted

    def fill(self, leaving):
        if not self._is_mounted:
            pytest.skip("Only root can mount a small disk.")
        self.free()
        with (self.folder / "ballast").open("wb") as ballast:
            os.posix_fallocate(ballast.fileno(), 0, shutil.disk_usage(self.folder).free - leaving)

    def free(self):
        (self.folder / "ballast").unlink(missing_ok=True)


@contextmanager
def small_disk(megabytes):
    """A plain folder, where none can be mounted."""
    with tempfile.TemporaryDirectory(prefix="rollscope-disk-") as folder:
        options = f"size={megabytes}m,mode=700"
        mount = ["mount", "-t", "tmpfs", "-o", options, "tmpfs", folder]
        is_mounted = (
            shutil.which("mount") and not subprocess.run(mount, capture_output=True).returncode
        )
        try:
            yield Disk(Path(folder), is_mounted)
        finally:
            if is_mounted:
                subprocess.run(["umount", "--lazy", folder], check=True)
