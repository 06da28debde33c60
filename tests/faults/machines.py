"""A data folder with its settings: its processes, and a look at its store from outside them."""

import itertools
import os
import time
from contextlib import suppress
from functools import cached_property

from sqlalchemy import func, select, update

from rollscope import Client, NewImport
from rollscope.errors import SignInError, UnavailableError
from rollscope_backend.local import LocalClient
from rollscope_backend.services import imports, uploads
from rollscope_backend.settings import Settings
from rollscope_db import tables
from rollscope_db.blobs.base import PENDING
from rollscope_db.blobs.local import FolderBlobs
from rollscope_db.queries import jobs
from tests.faults.processes import Process
from tests.support.programs import free_port
from tests.support.server import environment


def until(holds):
    deadline = time.monotonic() + 90
    while True:
        with suppress(UnavailableError):
            if found := holds():
                return found
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.015)


class Machine:
    def __init__(self, folder, stack, data=None, **settings):
        folder.mkdir(exist_ok=True)
        self.folder, self.data = folder, data or folder / "data"
        self.brake = folder / "brake"
        self.settings = Settings(data=self.data, **settings)
        self.environment = environment(self.data, **settings)
        self._stack = stack
        self._numbers = itertools.count()

    @cached_property
    def local(self):
        client = LocalClient(self.settings)
        self._stack.callback(client.close)
        return client

    @cached_property
    def port(self):
        return free_port()

    @cached_property
    def api(self):
        return self._stack.enter_context(Client(f"http://127.0.0.1:{self.port}"))

    def start(self, *arguments, file_limit=None):
        log = self.folder / f"{next(self._numbers)}.log"
        process = Process(arguments, self.environment, log, self.brake, file_limit)
        self._stack.callback(process.kill)
        return process

    def serve(self, *flags):
        server = self.start("api", self.port, *flags)
        with suppress(SignInError):
            until(lambda: not server.is_alive() or self.api.me())
        assert server.is_alive(), server.output
        return server

    def add(self, path, run="run"):
        done = self.local.import_paths([path], NewImport(run))
        assert (done.status, done.report.problems) == ("done", []), done.report.error
        return done

    def queue(self, folder, run="run"):
        """Uploads the files, and returns without waiting for a worker."""
        store = self.local.store
        job = imports.create_import(store, NewImport(run), uploaded=True)
        for path in folder.iterdir():
            receiver = uploads.Receiver(store, self.settings, job.id, path.name, 0, 0)
            receiver.write(path.read_bytes())
            receiver.close()
        return uploads.start_import(store, job.id).id

    def finished(self, import_id):
        return until(lambda: not (job := self.local.get_import(import_id)).is_active and job)

    def rows(self, table=tables.episodes):
        with self.local.store.reading() as connection:
            return connection.scalar(select(func.count()).select_from(table))

    def wait_for_episodes(self, count):
        until(lambda: self.rows() >= count)

    def wait_at_the_brake(self):
        until(self.brake.with_suffix(".reached").exists)

    def age_jobs(self):
        """As if their processes had been silent for long enough."""
        silent = update(tables.imports).values(seen_at=time.time() - 2 * jobs.STALE_SECONDS)
        with self.local.store.writing() as connection:
            connection.execute(silent.where(tables.imports.c.status == "running"))

    def blobs(self):
        blobs = self.local.store.blobs
        if isinstance(blobs, FolderBlobs):
            keys = [os.path.relpath(path, blobs.root) for path in blobs.root.glob("*/*")]
        else:
            keys = blobs.bucket.keys("")
        places = (key.partition("/") for key in keys)
        return {name for folder, _, name in places if name and folder not in (PENDING, "uploads")}
