import json

import httpx
import pytest

from rollscope import Client, NewImport, uploading
from rollscope.errors import LimitError, UnavailableError
from tests.support.server import serving


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return tmp_path_factory.mktemp("server") / "data"


@pytest.fixture(scope="module")
def client(data):
    with serving(data, max_upload_mb=0.01) as url, Client(url) as client:
        yield client


@pytest.fixture
def path(tmp_path, monkeypatch):
    """Twenty episodes with the rewards 0 to 19, sent in pieces that end within records."""
    monkeypatch.setattr(uploading, "_PIECE", 250)
    monkeypatch.setattr(uploading, "_RETRY_SECONDS", (0, 0))
    path = tmp_path / "rollouts.jsonl"
    records = ({"prompt": "Pick one.", "response": str(n), "reward": n} for n in range(20))
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records))
    return path


@pytest.fixture
def network(monkeypatch):
    """Puts a function between the client and the server for every piece of a file."""
    handle = httpx.HTTPTransport.handle_request

    def install(between):
        def handle_request(self, request):
            if request.method != "PUT":
                return handle(self, request)
            return between(int(request.url.params["offset"]), lambda: handle(self, request))

        monkeypatch.setattr(httpx.HTTPTransport, "handle_request", handle_request)

    return install


@pytest.mark.parametrize("fault", ["request lost", "reply lost", "server stopping"])
def test_an_upload_resumes_at_the_piece_that_failed(client, path, network, fault):
    offsets = []

    def fail_once(offset, send):
        offsets.append(offset)
        if offsets != [0, 250, 500]:
            return send()
        if fault == "server stopping":
            return httpx.Response(500, text="Internal Server Error")
        if fault == "reply lost":
            send().close()
        raise httpx.ReadError("connection reset")

    network(fail_once)
    done = client.import_paths([path], NewImport(fault))
    assert offsets == [0, 250, 500, 500, 750, 1000]
    assert (done.status, done.report.problem_count) == ("done", 0)
    assert [one.reward for one in client.episodes(fault).episodes] == list(range(20))


def test_a_server_that_stays_away_is_given_up_on(client, path, network):
    network(lambda *_: httpx.Response(504))
    with pytest.raises(UnavailableError, match="504"):
        client.import_paths([path], NewImport("away"))


def test_ctrl_c_during_an_upload_leaves_no_files_on_the_server(client, data, path, network):
    def interrupt(offset, send):
        if offset:
            raise KeyboardInterrupt
        return send()

    network(interrupt)
    with pytest.raises(KeyboardInterrupt):
        client.import_paths([path], NewImport("stopped"))
    (job,) = (one for one in client.imports() if one.run == "stopped")
    assert not job.is_active
    assert not (data / "uploads" / job.id).exists()


def test_an_upload_past_the_limit_names_the_setting(client, tmp_path):
    (tmp_path / "big.jsonl").write_bytes(b"x" * 10_001)
    with pytest.raises(LimitError, match="ROLLSCOPE_MAX_UPLOAD_MB"):
        client.import_paths([tmp_path], NewImport("big"))
    assert [one.is_active for one in client.imports() if one.run == "big"] == [False]


def test_a_file_that_vanishes_during_the_upload_costs_only_itself(client, path, network):
    rotated = path.with_name("old.jsonl")
    rotated.write_text("{}")
    network(lambda _, send: rotated.unlink(missing_ok=True) or send())
    report = client.import_paths([path, rotated], NewImport("rotated")).report
    assert (report.new, report.problem_count) == (20, 1)
    assert report.problems[0].file.endswith("/old.jsonl")


def test_progress_counts_the_bytes_sent(client, path):
    calls, size = [], path.stat().st_size
    client.import_paths([path], NewImport("progress"), lambda *call: calls.append(call))
    assert calls[:5] == [("Uploading", sent, size) for sent in (250, 500, 750, 1000, size)]
