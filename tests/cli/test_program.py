"""What only a process of its own can show."""

import signal
import socket
import subprocess
import sys
import time

import psutil
import pytest

from rollscope import Client
from tests.support.server import ROLLSCOPE, environment, eventually, serving


@pytest.fixture
def start(tmp_path):
    def start(*arguments, **variables):
        return subprocess.Popen(
            [ROLLSCOPE, *map(str, arguments)],
            env=environment(tmp_path / "data") | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            # A test run started in the background would otherwise pass on its ignoring of Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    return start


def rollouts(count):
    return ({"prompt": f"題 {n}", "response": "答", "reward": n % 2} for n in range(count))


def test_data_commands_load_only_what_they_need(start, sums, server):
    def loaded(*arguments):
        process = start(*arguments, PYTHONPROFILEIMPORTTIME="1")
        lines = process.communicate()[1].splitlines()
        assert process.returncode == 0
        return {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}

    site = {"streamlit", "plotly", "pandas", "fastapi", "rollscope_app"}
    here, there = loaded("import", sums), loaded("import", sums, "--server", server)
    assert here & {*site, "sqlalchemy"} == {"sqlalchemy"}
    assert loaded("runs") & site == {"fastapi"}
    assert there & {*site, "httpx", "sqlalchemy", "numpy"} == {"httpx"}


def test_ctrl_c_ends_a_local_command_while_its_route_is_still_working(tmp_path):
    script = """
import signal, sys, threading
from rollscope_backend.services import runs
from rollscope_cli.main import main
runs.list_runs = lambda _: (print("working", flush=True), threading.Event().wait())
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.argv = ["rollscope", "runs"]
main()
"""
    command, pipe = [sys.executable, "-c", script], subprocess.PIPE
    with subprocess.Popen(command, env=environment(tmp_path), stdout=pipe, stderr=pipe) as process:
        try:
            assert process.stdout.readline() == b"working\n"
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60) == (b"", b"")
        finally:
            process.kill()
    assert process.returncode == 130


def test_a_reader_that_stops_early_causes_no_complaint(start, local, write):
    local("import", write("exp.jsonl", *rollouts(1000)))
    with start("episodes", "--run", "exp", "--json") as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == ""


def test_a_terminal_without_unicode_gets_escapes(start, local, write):
    local("import", write("exp.jsonl", *rollouts(1)))
    out, _ = start("episodes", "--run", "exp", PYTHONIOENCODING="ascii").communicate()
    assert "\\u984c 0" in out


def test_an_import_stopped_with_ctrl_c_is_completed_by_a_repeat(start, local, write):
    path = write("exp.jsonl", *rollouts(40_000))
    local("runs")
    process = start("import", path)
    while process.poll() is None and not any(r["episodes"] for r in local("runs", "--json").rows):
        time.sleep(0.01)
    process.send_signal(signal.SIGINT)
    _, err = process.communicate()
    assert (process.returncode, err.count("\n")) == (130, 1)
    assert "the same command adds the rest" in err
    assert local("import", path).status == 0
    (run,) = local("runs", "--json").rows
    assert (run["episodes"], run["mean_reward"]) == (40_000, 0.5)


def test_serve_imports_each_path_as_a_run_and_stops_quietly(tmp_path, sums, write):
    other = write("other.jsonl", *rollouts(2))
    with serving(tmp_path / "data", sums, other) as url, Client(url) as client:
        eventually(lambda: {r.name: r.episodes for r in client.runs()}, {"sums": 6, "other": 2})
    assert "Traceback" not in (tmp_path / "server.log").read_text()


def test_ctrl_c_while_serve_starts_its_processes_stops_them_all_quietly(start, sums):
    with start("serve", "--port", 0, sums) as process:
        assert "Rollscope is at" in process.stderr.readline()
        children = psutil.Process(process.pid).children()
        for one in (process, *children):  # As a terminal does.
            one.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert len(children) == 2 and not any(child.is_running() for child in children)


def test_serve_refuses_an_address_that_others_could_reach(local, monkeypatch):
    monkeypatch.setattr(socket.socket, "bind", lambda *_: pytest.fail("It tried to listen."))
    done = local("serve", "--host", "0.0.0.0")
    assert done.status == 2
    assert "ssh -L" in done.err


def test_a_bad_setting_is_named(local, monkeypatch):
    monkeypatch.setenv("ROLLSCOPE_MAX_RECORD_MB", "lots")
    done = local("runs")
    assert done.status == 2
    assert "ROLLSCOPE_MAX_RECORD_MB" in done.err
