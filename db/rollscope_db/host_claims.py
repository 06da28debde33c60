"""The files in which processes say that their host has a SQLite database open.

A claim holds no data, so that it can be made on a full disk. Its name gives the host, its
modification time is its heartbeat, and its length is its state.
"""

import enum
import os
import re
import secrets
import socket
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self
from urllib.parse import quote, unquote

_NAME = re.compile(r"(?P<host>[^@]*)@(?P<boot>[0-9a-f-]*)@[0-9a-f]+")
_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


class Host(NamedTuple):
    name: str
    boot: str
    """Linux's id of the running kernel, which its containers share. Empty on other systems."""

    @classmethod
    def current(cls) -> Self:
        try:
            boot = _BOOT_ID.read_text().strip()
        except OSError:
            boot = ""
        return cls(socket.gethostname().encode(errors="replace")[:64].decode(errors="ignore"), boot)


class State(enum.IntEnum):
    ASKING = 0
    OPEN = 1
    OPEN_AND_LOCKED = 2


class Claim(NamedTuple):
    path: Path
    host: Host
    state: int
    renewed_at: float
    is_running: bool | None
    """Known only under the kernel that made the claim, since a lock may be local to its node."""


def read_claims(folder: Path, here: Host) -> list[Claim]:
    while True:
        try:
            paths = list(folder.iterdir())
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return []
        # One that has vanished may have been renamed, so list them again.
        with suppress(FileNotFoundError):
            return [claim for path in paths if (claim := _read(path, here))]


def _read(path: Path, here: Host) -> Claim | None:
    if not (named := _NAME.fullmatch(path.name)) or path.is_symlink():
        return None
    host, is_running = Host(unquote(named["host"]), named["boot"]), None
    try:
        with path.open("rb") as file:  # Opening it makes NFS refresh its cached attributes.
            status = os.fstat(file.fileno())
            if host.boot == here.boot and status.st_size == State.OPEN_AND_LOCKED:
                got_lock = _try_lock(file.fileno(), shared=True)
                is_running = None if got_lock is None else not got_lock
    except OSError:
        status = path.stat()
    return Claim(path, host, status.st_size, status.st_mtime, is_running)


class OwnClaim:
    def __init__(self, folder: Path, host: Host) -> None:
        with suppress(FileExistsError):
            folder.mkdir()
            with suppress(OSError):  # Whoever may write beside the database may claim it.
                folder.chmod(folder.parent.stat().st_mode)
        self.host = host
        self.path = folder / _new_name(host)
        self._locked: int | None = None
        self.path.touch(exist_ok=False)

    def mark_open(self) -> None:
        if self.host.boot:
            self._locked = os.open(self.path, os.O_RDWR)
        is_locked = self._locked is not None and _try_lock(self._locked, shared=False)
        os.truncate(self.path, State.OPEN_AND_LOCKED if is_locked else State.OPEN)

    def renew(self) -> float:
        """Return the time by the file system's clock, which on NFS is the same for every host."""
        os.utime(self.path)
        return self.path.stat().st_mtime

    def rename_for(self, host: Host) -> None:
        self.path, self.host = self.path.rename(self.path.with_name(_new_name(host))), host

    def withdraw(self) -> None:
        locked, self._locked = self._locked, None
        with suppress(OSError):
            if locked is not None:
                os.close(locked)
        with suppress(OSError):
            self.path.unlink()


def _new_name(host: Host) -> str:
    return f"{quote(host.name, safe='')}@{host.boot}@{secrets.token_hex(6)}"


def _try_lock(descriptor: int, *, shared: bool) -> bool | None:
    """None where the file system has no locks."""
    if sys.platform != "linux":
        return None
    import fcntl

    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError:
        return None
    return True
