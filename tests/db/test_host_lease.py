import errno
import os
import socket
import time
from contextlib import closing

import pytest

from rollscope.errors import UnavailableError
from rollscope_db import host_claims, host_lease
from rollscope_db.store import Store


@pytest.fixture
def become(monkeypatch, tmp_path_factory):
    """Makes this process another machine, whose file system has no locks."""
    monkeypatch.setattr(host_claims, "_try_lock", lambda *_, **__: None)
    monkeypatch.setattr(host_lease, "RENEW_SECONDS", 3600)
    boot_id = tmp_path_factory.mktemp("kernel") / "boot_id"
    monkeypatch.setattr(host_claims, "_BOOT_ID", boot_id)

    def become(name, boot=None):
        monkeypatch.setattr(socket, "gethostname", lambda: name)
        boot_id.write_text(boot or name.encode().hex())

    return become


def silence(folder, seconds):
    for claim in folder.glob("*-hosts/*"):
        os.utime(claim, (time.time() - seconds,) * 2)


def test_second_host_is_refused_until_the_first_has_closed_every_store(tmp_path, become):
    become("login/1")
    stores = [Store(tmp_path), Store(tmp_path)]
    become("node2")
    for store in stores:
        with pytest.raises(UnavailableError, match="open on the host 'login/1'") as refusal:
            Store(tmp_path)
        store.close()
    for way in "--server", "ROLLSCOPE_SERVER", "PostgreSQL", "ROLLSCOPE_DATA ", "30 seconds":
        assert way in str(refusal.value)
    Store(tmp_path).close()
    assert list(tmp_path.glob("*-hosts/*")) == []


def test_refusal_comes_before_the_database_is_touched_by_any_path(tmp_path, become):
    become("localhost", boot="a")
    lease = host_lease.HostLease(tmp_path / "rollscope.db")
    (tmp_path / "link.db").symlink_to("rollscope.db")
    become("localhost", boot="b")
    with pytest.raises(UnavailableError, match="open on the host"):
        Store(tmp_path / "other", f"sqlite:///{tmp_path}/link.db")
    assert not (tmp_path / "rollscope.db").exists()
    lease.release()


def test_silent_host_is_replaced_and_then_commits_nothing(tmp_path, become, monkeypatch):
    become("node1")
    with closing(Store(tmp_path)) as first:
        become("node2")
        silence(tmp_path, 25)
        with pytest.raises(UnavailableError, match="node1"):
            Store(tmp_path)
        with pytest.raises(UnavailableError, match="lost its claim"), first.writing() as connection:
            connection.exec_driver_sql("CREATE TABLE late (a)")
            silence(tmp_path, 31)
            second = Store(tmp_path)
            later = time.time() + 31
            monkeypatch.setattr(time, "time", lambda: later)
        with closing(second), second.reading() as connection:
            assert not connection.dialect.has_table(connection, "late")


def test_suspended_process_goes_on_if_no_other_host_came(tmp_path, become, monkeypatch):
    become("laptop.local", boot="a")
    with closing(Store(tmp_path)) as store:
        silence(tmp_path, 3600)
        Store(tmp_path).close()
        become("laptop.example.org", boot="a")
        later = time.time() + 3600
        monkeypatch.setattr(time, "time", lambda: later)
        with store.reading() as connection:
            assert connection.exec_driver_sql("SELECT count(*) FROM runs").scalar() == 0
        Store(tmp_path).close()


@pytest.mark.parametrize("code", [errno.EROFS, errno.ENOSPC])
def test_process_that_cannot_claim_still_respects_claims(tmp_path, become, monkeypatch, code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    become("node1")
    with closing(Store(tmp_path)):
        become("node2")
        monkeypatch.setattr(host_lease, "OwnClaim", refuse)
        with pytest.raises(UnavailableError, match="node1"):
            Store(tmp_path)
    Store(tmp_path).close()
