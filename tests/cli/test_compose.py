import importlib.util
import re
import time

import httpx
import psycopg
import pytest

from tests.support import programs
from tests.support.compose import ROOT, SECRETS, compose_config
from tests.support.readers import SAMPLES
from tests.support.videos import watch


@pytest.mark.parametrize("secret", SECRETS)
def test_compose_refuses_to_start_without_each_secret(secret):
    refusal = compose_config(SECRETS | {secret: ""})
    assert refusal.returncode and secret in refusal.stderr


def test_every_service_is_checked_and_kept_and_only_the_dashboard_is_published(stack):
    assert set(stack.services) == {"dashboard", "worker", "postgres", "s3"}
    for name, service in stack.services.items():
        assert service["healthcheck"]["test"]
        assert [volume["type"] for volume in service["volumes"]] == ["volume"]
        assert ("ports" in service) == (name == "dashboard")
    assert "-master.telemetry=false" in stack.services["s3"]["command"]


def test_image_has_the_pinned_torch_and_does_not_run_as_root():
    dockerfile = (ROOT / "Dockerfile").read_text()
    (torch,) = re.findall(r"^torch==(.+)", (ROOT / "constraints.txt").read_text(), re.MULTILINE)
    assert f"pytorch-cpu={torch} " in dockerfile
    assert re.findall(r"^USER (.+)", dockerfile, re.MULTILINE)[-1] == "$MAMBA_USER"


def test_image_can_dump_the_database_of_the_compose_file():
    (major,) = re.findall(r"image: postgres:(\d+)", (ROOT / "docker-compose.yml").read_text())
    assert f" postgresql={major} " in (ROOT / "Dockerfile").read_text()


def test_s3_store_refuses_a_request_without_a_key(stack):
    url = f"{stack.settings('worker')['AWS_ENDPOINT_URL']}/rollscope"
    assert httpx.get(url, trust_env=False).status_code == 403


@pytest.fixture
def postgres(stack):
    wanted = stack.settings("postgres")
    password = wanted["POSTGRES_PASSWORD"]
    with programs.postgresql(stack.ports[5432], wanted["POSTGRES_USER"], password) as url:
        with psycopg.connect(f"{url}/postgres", password=password, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {wanted['POSTGRES_DB']}")
        assert stack.is_healthy("postgres")
        yield


def test_upload_to_the_dashboard_is_imported_by_the_worker_and_plays(stack, postgres):
    engine = {} if importlib.util.find_spec("torchcodec") else {"ROLLSCOPE_VIDEO_ENGINE": "pyav"}
    source = SAMPLES / "rlrender" / "mp4_separate" / "input"
    api = f"http://127.0.0.1:{stack.ports[8501]}/api/v1"
    with stack.up("dashboard", **engine), httpx.Client(base_url=api, trust_env=False) as http:
        assert http.get("runs").status_code == 401
        token = stack.run("dashboard", "rollscope", "token", "create", "ada", "--role", "admin")
        http.headers["Authorization"] = f"Bearer {token.stdout.strip()}"
        http.timeout = 120
        job = f"imports/{http.post('imports', json={'run': 'r'}).json()['id']}"
        for path in filter(lambda path: path.is_file(), source.rglob("*")):
            name = {"path": str(path.relative_to(source))}
            http.put(f"{job}/files", params=name, content=path.read_bytes()).raise_for_status()
        http.post(f"{job}/start")
        assert stack.is_healthy("worker")  # Meanwhile, a worker of the dashboard's would take it.
        assert http.get(job).json()["status"] == "queued"

        with stack.up("worker") as worker:
            done = until(lambda: http.get(job).json(), "status", "done")
        assert worker.returncode == 0
        assert (done["report"]["new"], done["report"]["problem_count"]) == (3, 0)
        first = http.get("runs/r/episodes").json()["episodes"][0]
        frames, *_ = watch(http.get(f"episodes/{first['id']}/video").raise_for_status().content)
        original, *_ = watch((source / "render_traj_000_default.mp4").read_bytes())
        assert len(frames) == len(original)

    for name in "dashboard", "worker":
        assert not {"blobs", "uploads", "rollscope.db"} & {
            path.name for path in (stack.folder / name).iterdir()
        }
        log = (stack.folder / f"{name}.log").read_text()
        assert not any(text in log for text in (*SECRETS.values(), "Traceback")), log


def until(ask, field, value):
    deadline = time.monotonic() + 60
    while (answer := ask())[field] != value:
        assert time.monotonic() < deadline, answer
        time.sleep(0.1)
    return answer
