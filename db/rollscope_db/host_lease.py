"""Keeping a SQLite database to one host at a time.

Its log is indexed in shared memory, so two hosts on a network file system would corrupt it. Locks
cannot be relied on there. Each process therefore writes its claim first and reads the others'
second: of two hosts that start together, at least one sees the other.
"""

import errno
import random
import threading
import time
from contextlib import suppress
from pathlib import Path

from rollscope.errors import UnavailableError
from rollscope_db.errors import is_outage
from rollscope_db.host_claims import Claim, Host, OwnClaim, State, read_claims

RENEW_SECONDS = 5.0
EXPIRY_SECONDS = 30.0
_CONTEST_SECONDS = 5.0
# This host's own claims block nothing here, and a suspended process still needs its claim.
_OWN_EXPIRY_SECONDS = 7 * 24 * 3600
_CANNOT_WRITE = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOENT, errno.ENOTDIR)


class HostLease:
    """Raises UnavailableError while another host has the database open."""

    def __init__(self, database: Path) -> None:
        self._database = database
        self._folder = Path(f"{database.resolve()}-hosts")
        self._claim: OwnClaim | None = None
        self._lock = threading.Lock()
        self._released = threading.Event()
        self._acquire()
        self._renewed_at = time.time()
        threading.Thread(target=self._keep_renewing, daemon=True).start()

    def confirm(self) -> None:
        """Raise if this process was suspended or cut off, and another host has come meanwhile."""
        if self._is_overdue():
            try:
                self._renew()
            except OSError as error:
                raise UnavailableError(
                    f"The store at {self._database} cannot be used: {error}"
                ) from None

    def release(self) -> None:
        self._released.set()
        with self._lock:
            if self._claim:
                self._claim.withdraw()

    def _acquire(self) -> None:
        deadline = time.monotonic() + _CONTEST_SECONDS
        while rivals := self._try_to_claim():
            rival = max(rivals, key=lambda claim: claim.state)
            if rival.state != State.ASKING or time.monotonic() > deadline:
                raise self._refusal(rival)
            time.sleep(random.uniform(0.01, 0.2))

    def _try_to_claim(self) -> list[Claim]:
        here = Host.current()
        try:
            claim = OwnClaim(self._folder, here)
        except OSError as error:
            if not is_outage(error) and error.errno not in _CANNOT_WRITE:
                raise
            # A read-only store must open, and so must a full one, to delete a run.
            return self._rivals(here, time.time())
        try:
            if not (rivals := self._rivals(here, claim.renew())):
                claim.mark_open()
                self._claim = claim
        finally:
            if self._claim is not claim:
                claim.withdraw()
        return rivals

    def _rivals(self, here: Host, now: float) -> list[Claim]:
        """Return other hosts' live claims, and remove those that have lapsed."""
        rivals = []
        for claim in read_claims(self._folder, here):
            expiry = _OWN_EXPIRY_SECONDS if claim.host == here else EXPIRY_SECONDS
            is_fresh = now - claim.renewed_at < expiry
            if not (is_fresh if claim.is_running is None else claim.is_running):
                with suppress(OSError):
                    claim.path.unlink()
            elif claim.host != here:
                rivals.append(claim)
        return rivals

    def _is_overdue(self) -> bool:
        # The monotonic clock stands still while a machine sleeps.
        return abs(time.time() - self._renewed_at) > EXPIRY_SECONDS / 2

    def _keep_renewing(self) -> None:
        while not self._released.wait(RENEW_SECONDS):
            with suppress(OSError, UnavailableError):  # `confirm` reports what lasts.
                self._renew()

    def _renew(self) -> None:
        with self._lock:
            if self._released.is_set():
                return
            started = time.time()
            if self._claim:
                self._renew_claim(self._claim)
            else:
                self._acquire()
            self._renewed_at = started

    def _renew_claim(self, claim: OwnClaim) -> None:
        try:
            now = claim.renew()
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.ESTALE):
                raise
            self._renewed_at = 0
            raise UnavailableError(
                f"This process has lost its claim on the store at {self._database}. Another host "
                f"takes over from one that is silent for {EXPIRY_SECONDS:g} seconds. "
                "Start the command again."
            ) from None
        # A laptop's name changes with its network.
        if (here := Host.current()) != claim.host:
            claim.rename_for(here)
        if self._is_overdue() and (rivals := self._rivals(here, now)):
            raise self._refusal(rivals[0])

    def _refusal(self, rival: Claim) -> UnavailableError:
        if rival.is_running:
            more = "If that is a container on this machine, give both the same hostname."
        else:
            more = f"If that host has crashed, the store is free within {EXPIRY_SECONDS:g} seconds."
        return UnavailableError(
            f"The store at {self._database} is open on the host {rival.host.name!r}, and SQLite "
            "is safe on only one host at a time. Use a server on that host (--server or "
            "ROLLSCOPE_SERVER), PostgreSQL (ROLLSCOPE_DATABASE_URL), or a ROLLSCOPE_DATA on "
            f"this host's own disk. {more}"
        )
