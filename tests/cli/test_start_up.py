"""What keeps a command from starting is told in one line."""

import os
import socket

import pytest

from tests.support.programs import free_port


@pytest.fixture(params=["serve", "demo", "import", "worker"])
def command(request, sums, monkeypatch):
    for endless in ("rollscope_cli.server.run_server", "rollscope_backend.jobs.worker.work"):
        monkeypatch.setattr(endless, lambda *_, **__: pytest.fail("It started."))
    return [request.param, *{"import": [sums], "worker": []}.get(request.param, ["--port", 0])]


def refusal(done):
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1), done.err
    return done.err


@pytest.mark.parametrize("name", ["serve", "demo"])
def test_a_taken_port_names_the_flag(local, name):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in refusal(local(name, "--port", taken.getsockname()[1]))


def test_a_data_folder_that_cannot_be_made_names_the_setting(local, command, sums, monkeypatch):
    monkeypatch.setenv("ROLLSCOPE_DATA", str(sums / "data"))
    assert "ROLLSCOPE_DATA" in refusal(local(*command))


def test_a_read_only_data_folder_names_the_setting(local, command, tmp_path, monkeypatch):
    data = tmp_path / "data"
    data.mkdir(0o555)
    if os.geteuid() == 0:  # Root may write anywhere.
        monkeypatch.setattr(os, "access", lambda path, mode: (path, mode) != (data, os.W_OK))
    assert "ROLLSCOPE_DATA" in refusal(local(*command))


@pytest.mark.parametrize(
    "url",
    [
        "mysql://ada:hunter2@127.0.0.1:{closed}/runs",
        "postgresql://ada:hunter2@127.0.0.1:{closed}/runs",
        "postgresql://ada:my@hunter2@127.0.0.1:{closed}/runs",
        "postgresql://ada@127.0.0.1:{closed}/runs?password=hunter2",
        "postgresql://rollscope:hunter2@{open}/no_such_database",
    ],
)
def test_a_wrong_database_names_the_setting_and_not_the_password(
    local, command, url, postgresql_server, monkeypatch
):
    url = url.format(closed=free_port(), open=postgresql_server.partition("@")[2])
    monkeypatch.setenv("ROLLSCOPE_DATABASE_URL", url)
    line = refusal(local(*command))
    assert "ROLLSCOPE_DATABASE_URL" in line and "hunter2" not in line
