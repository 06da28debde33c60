import json
import os
import sys
from dataclasses import dataclass

import pytest

from rollscope import Client
from rollscope_cli.main import main
from tests.support.server import serving


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture(scope="session")
def running_server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server") / "data") as url:
        yield url


@pytest.fixture
def server(running_server):
    """The address of a server with no runs."""
    with Client(running_server) as client:
        for run in client.runs():
            client.delete_run(run.id)
    return running_server


@pytest.fixture
def local(tmp_path, monkeypatch, capsys):
    """Runs a command in this process, on an empty store."""
    for name in [name for name in os.environ if name.startswith("ROLLSCOPE_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("ROLLSCOPE_DATA", str(tmp_path / "data"))

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["rollscope", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return Result(stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(params=["local", "server"])
def rollscope(request, local, monkeypatch):
    """The same, once on the local store and once through a server."""
    if request.param == "server":
        monkeypatch.setenv("ROLLSCOPE_SERVER", request.getfixturevalue("server"))
    return local


@pytest.fixture
def write(tmp_path):
    """Writes records as JSONL. A string stands for a line as it is."""

    def write(name, *records):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        lines = (one if isinstance(one, str) else json.dumps(one) for one in records)
        path.write_text("".join(f"{line}\n" for line in lines))
        return path

    return write


@pytest.fixture
def sums(write):
    """Step 1 has a group with rewards 1, 0, 0, 0. Step 2 has a group with 1, 1."""
    answers = [(1, "42"), (1, "41"), (1, "I give up"), (1, "40"), (2, "42"), (2, "It is 42")]
    records = (
        {
            "train_step": step,
            "group": "q",
            "prompt": "What is 6 x 7?",
            "response": answer,
            "reward": int("42" in answer),
            "metrics": {"letters": len(answer)},
        }
        for step, answer in answers
    )
    return write("sums/train.jsonl", *records)
