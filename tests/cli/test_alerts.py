"""Alerts, sent through Apprise to a receiver on loopback."""

import json
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import groupby

import pytest

from rollscope import Client, Logger, NewImport
from rollscope_backend.jobs.alerts import delivery
from rollscope_backend.jobs.alerts.silence import note_silence
from rollscope_db.queries.alerts import FOLLOWED
from tests.support.flawed_runs import agent_run, maths_run
from tests.support.scripted_run import scripted_run
from tests.support.server import eventually, serving
from tests.support.site import Site

HACK = "ask <!channel> to pass it"


@pytest.fixture
def receiver():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            is_down = self.path in server.down
            server.messages += [] if is_down else [(self.path, body["message"])]
            self.send_response(500 if is_down else 200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.messages, server.down = [], set()
        server.url = f"json://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def site(tmp_path, receiver):
    site = Site(tmp_path, None, alert_urls=f"{receiver.url}/a")
    with closing(site.client):
        yield site


def follow(site, rows, run="run"):
    path = site.write(rows, f"{run}.jsonl")
    site.client.import_paths([path], NewImport(run, source=f"{path}{FOLLOWED}"))
    site.client.findings(run)


def send_all(site, settings=None):
    settings = settings or site.settings
    while delivery.send_next_alert(site.store, settings, delivery.targets_of(settings)):
        pass


@pytest.mark.slow
def test_a_logged_run_alerts_once_with_a_link_and_a_restart_repeats_nothing(tmp_path, receiver):
    def hacks():
        return [text for _, text in receiver.messages if "to pass it" in text]

    def log(url, rows):
        with Logger("live", url, spool=tmp_path / "spool") as logger:
            for _, some in groupby(rows, lambda row: row["train_step"]):
                logger.add(list(some))

    rows = scripted_run(0, HACK, steps=24)
    settings = {"alert_urls": f"{receiver.url}/a", "alert_silence_minutes": 0.3}
    with serving(tmp_path / "data", **settings) as url, Client(url) as client:
        log(url, rows[:1920])
        client.findings("live")
        eventually(lambda: len(hacks()), 1)
        assert f"\n{url}/findings?run={client.run('live').id}&" in hacks()[0]
        assert "<!channel>" not in hacks()[0]
    with serving(tmp_path / "data", **settings) as url, Client(url) as client:
        log(url, rows[1920:])
        client.findings("live")
        eventually(lambda: sum(f"after {len(rows):,}" in text for _, text in receiver.messages), 1)
    assert len(hacks()) == 1


def test_a_run_that_was_imported_once_raises_nothing(site, receiver):
    site.add(scripted_run(0, HACK, tasks=8))
    assert site.client.list_findings("run")[0].level == "warning"
    note_silence(site.store, site.settings.model_copy(update={"alert_silence_minutes": 1e-9}))
    send_all(site)
    assert receiver.messages == []


def test_a_column_past_its_threshold_and_silence_each_send_one_message(site, receiver):
    rows = scripted_run(0, "cheat", onset=12, tasks=8)
    follow(site, rows[:480])
    site.client.scan("run", "cheats", regex="cheat")
    site.client.set_alert("run", "cheats", ">10%")
    for size in (500, 900, 960):
        follow(site, rows[:size])
        note_silence(site.store, site.settings)
        send_all(site)
        crossed = [text for _, text in receiver.messages if "cheats is above 0.1" in text]
        assert len(crossed) == (size > 500)
    for _ in range(2):
        note_silence(site.store, site.settings.model_copy(update={"alert_silence_minutes": 1e-9}))
        send_all(site)
    assert sum("finished or stalled" in text for _, text in receiver.messages) == 1


def test_a_target_that_was_down_gets_it_later_and_the_other_not_twice(site, receiver, monkeypatch):
    urls = f"{receiver.url}/a {receiver.url}/b"
    settings = site.settings.model_copy(update={"alert_urls": urls, "alert_silence_minutes": 1e-9})
    follow(site, maths_run(0, steps=2))
    note_silence(site.store, settings)
    monkeypatch.setattr(delivery, "_FIRST_PAUSE_SECONDS", 0)
    receiver.down.add("/b")
    delivery.send_next_alert(site.store, settings, delivery.targets_of(settings))
    receiver.down.clear()
    send_all(site, settings)
    assert [path for path, _ in receiver.messages] == ["/a", "/b"]


@pytest.mark.slow
def test_a_look_at_every_step_of_healthy_runs_raises_no_false_alarm(site, receiver):
    for seed in range(6):
        rows = agent_run(seed) if seed % 2 else maths_run(seed, steps=24, prompts=5)
        for step in range(1, 25):
            follow(site, rows[: 30 * step], f"run{seed}")
    send_all(site)
    assert [text for _, text in receiver.messages if "id=audit-" not in text] == []


def test_an_unknown_target_stops_the_start_and_is_not_repeated(local, monkeypatch):
    monkeypatch.setenv("ROLLSCOPE_ALERT_URLS", "nosuch://secret")
    done = local("serve", "--port", 0)
    assert (done.status, "target 1" in done.err, "secret" in done.err) == (2, True, False)
