import uuid
from contextlib import ExitStack

import psycopg
import pytest

from tests.faults.corpus import EPISODES, contents, picture, rollout, write_steps
from tests.faults.disks import small_disk
from tests.faults.machines import Machine
from tests.support.programs import PostgreSQL


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    return write_steps(tmp_path_factory.mktemp("corpus") / "rollouts")


@pytest.fixture(scope="session")
def untroubled(tmp_path_factory, corpus):
    """One process on SQLite, which has imported the corpus with no fault."""
    with ExitStack() as stack:
        machine = Machine(tmp_path_factory.mktemp("untroubled"), stack)
        machine.add(corpus)
        yield machine


@pytest.fixture(scope="session")
def clean(untroubled):
    found = contents(untroubled.local)
    assert [one["reward"] for one in found["fields"]] == list(range(EPISODES))
    for number, one in enumerate(found["episodes"]):
        assert one["messages"][-1]["parts"][0]["text"] == rollout(number)["response"]
    assert set(found["pictures"].values()) == set(map(picture, range(EPISODES)))
    return found


@pytest.fixture
def new_machine(tmp_path):
    with ExitStack() as stack:
        yield lambda name="machine", **settings: Machine(tmp_path / name, stack, **settings)


@pytest.fixture
def machine(new_machine, database_url):
    return new_machine(database_url=database_url)


class Fragile(PostgreSQL):
    """A server on a small disk, which tests may stop."""

    def __init__(self, disk):
        super().__init__(disk.folder)
        self.disk = disk

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(f"{self.url}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{self.url}/{name}"


@pytest.fixture(scope="session")
def fragile_server():
    with small_disk(400) as disk:
        server = Fragile(disk)
        server.start()
        try:
            yield server
        finally:
            server.stop()
