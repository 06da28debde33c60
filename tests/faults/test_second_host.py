"""Real processes that claim one SQLite store under different hostnames."""

import subprocess
import sys
from contextlib import ExitStack

import pytest

from tests.faults.machines import until
from tests.support.programs import free_port
from tests.support.server import ROLLSCOPE, environment

HOLDER = """
import socket, sys
from pathlib import Path
from rollscope.errors import UnavailableError
from rollscope_db import host_claims, host_lease
from rollscope_db.store import Store

data, name, kind = sys.argv[1:]
socket.gethostname = lambda: name
if kind == "machine":
    host_claims._BOOT_ID = Path("/nonexistent")
    host_lease.RENEW_SECONDS, host_lease.EXPIRY_SECONDS = 0.1, 3
print("ready", flush=True)
for line in sys.stdin:
    try:
        if line == "open\\n":
            store = Store(Path(data))
        else:
            store.close()
        print("done", flush=True)
    except UnavailableError as error:
        print(error, flush=True)
"""


class Holder(subprocess.Popen):
    def send(self, order):
        print(order, file=self.stdin, flush=True)

    def answer(self):
        return self.stdout.readline().strip()

    def do(self, order):
        self.send(order)
        return self.answer()


@pytest.fixture
def host(tmp_path):
    with ExitStack() as stack:

        def start(name, kind="machine"):
            command = [sys.executable, "-c", HOLDER, tmp_path / "data", name, kind]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            holder = stack.enter_context(Holder(command, text=True, **pipes))
            assert holder.answer() == "ready"
            return holder

        yield start


def test_exactly_one_of_the_hosts_that_start_together_gets_in(host):
    holders = [(name, host(name)) for name in ("a", "a", "b", "c")]
    for _ in range(25):
        for _, holder in holders:
            holder.send("open")
        answers = [(name, holder, holder.answer()) for name, holder in holders]
        (winner,) = {name for name, _, answer in answers if answer == "done"}
        for name, holder, answer in answers:
            if name == winner:
                assert (answer, holder.do("close")) == ("done", "done")
            else:
                assert f"open on the host '{winner}'" in answer


def test_killed_host_is_replaced_once_its_claim_expires(host):
    first, second = host("a"), host("b")
    assert first.do("open") == "done"
    with pytest.raises(subprocess.TimeoutExpired):
        first.wait(4)  # Past the expiry, so only renewal keeps the claim.
    assert "open on the host 'a'" in second.do("open")
    first.kill()
    assert until(lambda: second.do("open") == "done")


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has a boot id.")
def test_killed_container_is_replaced_at_once_under_a_new_hostname(host):
    first, second = host("a", "container"), host("b", "container")
    assert first.do("open") == "done"
    assert "give both the same hostname" in second.do("open")
    first.kill()
    first.wait()
    assert second.do("open") == "done"


def test_process_that_exits_without_closing_frees_the_store(host):
    first, second = host("a"), host("b")
    assert first.do("open") == "done"
    first.communicate()
    assert second.do("open") == "done"


def test_command_is_refused_beside_a_server_until_a_scheduler_stops_it(tmp_path):
    renamed = ["unshare", "--uts", "sh", "-c", 'hostname node7 && exec "$@"', "sh"]
    if sys.platform != "linux" or subprocess.run([*renamed, "true"]).returncode:
        pytest.skip("Only root can give a process another hostname.")
    settings = environment(tmp_path)

    def runs():
        return subprocess.run([ROLLSCOPE, "runs"], env=settings, capture_output=True, text=True)

    serve = [*renamed, ROLLSCOPE, "serve", "--port", str(free_port())]
    with subprocess.Popen(serve, env=settings, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert any("Video engine" in line for line in server.stderr)
            refused = runs()
        finally:
            server.terminate()
            server.communicate()
    assert refused.returncode == 2
    assert "open on the host 'node7'" in refused.stderr
    assert list(tmp_path.glob("*-hosts/*")) == []
    assert runs().returncode == 0
