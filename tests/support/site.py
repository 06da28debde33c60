"""A store with the API in front of it, all in the test's own process."""

import json

from fastapi import FastAPI
from starlette.testclient import TestClient

from rollscope.imports import NewImport
from rollscope.reading import ImportOptions
from rollscope_backend.api import permalinks
from rollscope_backend.api.app import create_api
from rollscope_backend.jobs.imports import import_next_upload
from rollscope_backend.local import LocalClient
from rollscope_backend.services.run_cache import RunCache
from rollscope_backend.settings import Settings
from tests.support.migrated_databases import sqlite_file
from tests.support.readers import write_jsonl


def rollout(response="a", reward=0, **fields):
    return {"rollscope": 1, "prompt": "q", "response": response, "reward": reward, **fields}


def numbered(count):
    return [rollout(f"answer {n}", n) for n in range(count)]


def group(label, rewards, **fields):
    return [rollout(reward=reward, group=label, **fields) for reward in rewards]


class Site:
    def __init__(self, folder, database_url, **limits):
        self.folder = folder
        self.settings = Settings(data=folder / "data", database_url=database_url, **limits)
        if database_url is None and not self.settings.data.exists():
            self.settings.data.mkdir(parents=True)
            (self.settings.data / "rollscope.db").write_bytes(sqlite_file())
        self.client = LocalClient(self.settings)
        self.store = self.client.store
        app = FastAPI(openapi_url=None)
        app.include_router(permalinks.router)
        app.mount("/api", create_api(RunCache(self.store), self.settings))
        self.http = TestClient(app, base_url="http://localhost/api/v1")

    def write(self, rows, name="a.jsonl"):
        return write_jsonl(self.folder / "in" / name, rows)

    def add(self, rows, name="a.jsonl", **options):
        return self.add_path(self.write(rows, name), **options)

    def add_path(self, path, run="run", *, replace=False, reset_options=False, **options):
        mode = {"replace": replace, "reset_options": reset_options}
        request = NewImport(run, options=ImportOptions(**options), **mode)
        return self.client.import_paths([path], request)

    def stage(self, files, **request):
        """Upload rows, or text, under each name. The import is not started."""
        job = self.call("POST", "imports", 201, json={"run": "run"} | request)
        for name, rows in files.items():
            text = rows if isinstance(rows, str) else "".join(f"{json.dumps(o)}\n" for o in rows)
            self.call("PUT", f"imports/{job['id']}/files", params={"path": name}, content=text)
        return job["id"]

    def upload(self, files, **request):
        import_id = self.stage(files, **request)
        self.call("POST", f"imports/{import_id}/start")
        self.work()
        return self.client.get_import(import_id)

    def call(self, method, path, status=200, **arguments):
        response = self.http.request(method, path, **arguments)
        assert response.status_code == status, response.text
        return response.json() if response.content else None

    def get(self, path, status=200, /, **params):
        return self.call("GET", path, status, params=params)

    def episodes(self, **params):
        return self.get("runs/run/episodes", **{"limit": 5000} | params)["episodes"]

    def values(self, field, **params):
        return [episode[field] for episode in self.episodes(**params)]

    def groups(self, **params):
        return self.get("runs/run/groups", **{"limit": 5000} | params)["groups"]

    def superseded(self, field="ending"):
        return self.values(field, where="superseded=true")

    def note(self, episode_id):
        return self.call("POST", f"episodes/{episode_id}/notes", 201, json={"text": "a note"})

    def undo(self, import_id, status=200, **params):
        return self.call("POST", f"imports/{import_id}/undo", status, params=params)

    def work(self):
        return import_next_upload(self.store, self.settings)

    def files_in(self, name):
        return [path for path in (self.settings.data / name).rglob("*") if path.is_file()]


def counts(job):
    return job.report.new, job.report.updated, job.report.existing
