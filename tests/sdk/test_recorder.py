import asyncio
import json
import threading
import uuid

import pytest
from fastapi import FastAPI, Request, WebSocket
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.responses import JSONResponse, PlainTextResponse
from fastapi.testclient import TestClient

import rollscope
from rollscope.recording import backlog
from tests.support.readers import producer, sample_rows
from tests.support.server import eventually


@pytest.fixture
def api(url):
    with rollscope.Client(url) as api:
        yield api


@pytest.fixture
def run(request):
    return request.node.name


@pytest.fixture
def recorded(url, run, tmp_path):
    def make(app, **options):
        app.add_middleware(rollscope.Recorder, run=run, server=url, spool=tmp_path, **options)
        return TestClient(app, raise_server_exceptions=False)

    return make


def adding_server():
    """OpenEnv's protocol, with sessions over HTTP. A step earns its number, and 0 ends the game."""
    app = FastAPI()

    def play(action):
        number = action["number"]
        return {"observation": {"said": number}, "reward": number, "done": number == 0}

    @app.post("/reset")
    def reset(options: dict):
        return {"session_id": uuid.uuid4().hex, "observation": {}, "reward": None, "done": False}

    @app.post("/step")
    async def step(request: Request):
        action = (await request.json())["action"]
        return PlainTextResponse("not JSON") if "garble" in action else play(action)

    @app.websocket("/ws")
    async def talk(socket: WebSocket):
        await socket.accept()
        async for frame in socket.iter_json():
            await socket.send_json({"type": "heartbeat"})
            data = {"observation": {}, "reward": None, "done": False}
            if frame["type"] == "state":
                await socket.send_json({"type": "state", "data": {"score": 0.75}})
            else:
                data = play(frame["data"]) if frame["type"] == "step" else data
                await socket.send_json({"type": "observation", "data": data})

    return app


def replaying_server(rows):
    """Answers as the producer's server did."""
    app = FastAPI()
    replies = (row for row in rows if row.get("direction") != "send")

    @app.api_route("/{path}", methods=["GET", "POST"])
    async def answer(request: Request):
        await request.body()
        row = next(replies)
        return JSONResponse(row["response"], row["status"])

    @app.websocket("/ws")
    async def talk(socket: WebSocket):
        await socket.accept()
        async for _ in socket.iter_text():
            await socket.send_json(next(replies)["frame"])

    return app


def begin(client, task):
    session = client.post("/reset", json={"task": task}).json()["session_id"]
    return lambda **action: client.post(f"/step?session_id={session}", json={"action": action})


def ask(socket, kind, **data):
    socket.send_json({"type": kind, "data": data})
    return [socket.receive_json() for _ in range(2)][-1]


def summary(api, run):
    found = api.list_episodes(run) if any(one.name == run for one in api.runs()) else []
    return sorted((one.task, one.turns, one.reward, one.outcome) for one in found)


@pytest.mark.parametrize("case", ["http_pairs", "http_pairs_interleaved", "ws_frames_directed"])
def test_negotiations_arrive_as_the_server_graded_them(recorded, api, run, case):
    rows = sample_rows(f"negotiation/{case}")
    app = replaying_server(rows)
    app.add_middleware(GZipMiddleware, minimum_size=1)
    with recorded(app) as client, client.websocket_connect("/ws") as socket:
        for row in rows:
            if row.get("direction") == "send":
                socket.send_json(row["frame"])
            elif "frame" in row:
                assert socket.receive_json() == row["frame"]
            else:
                sent = {"params": row["params"], "json": row["request"]}
                reply = client.request(row["method"], row["path"], **sent)
                assert (reply.status_code, reply.json()) == (row["status"], row["response"])
    found = [
        (one.task, one.turns, round(one.reward or 0, 3), one.success, one.metrics.get("score"))
        for one in api.list_episodes(run)
    ]
    known = [
        (one["task"], one["steps"], round(float(one["return"]), 3), one["success"], one["score"])
        for one in producer(f"negotiation/{case}")["episodes"]
    ]
    assert sorted(found, key=lambda one: one[:3]) == sorted(known, key=lambda one: one[:3])


def test_interleaved_sockets_stay_apart_and_a_step_after_the_end_is_no_episode(recorded, api, run):
    with (
        recorded(adding_server()) as client,
        client.websocket_connect("/ws") as one,
        client.websocket_connect("/ws") as other,
    ):
        ask(one, "reset", task="a")
        ask(other, "reset", task="b")
        for socket, number in [(one, 1), (other, 10), (one, 2), (one, 0), (other, 20)]:
            assert ask(socket, "step", number=number)["data"]["reward"] == number
        ask(one, "state")
        ask(one, "step", number=7)
        ask(one, "reset", task="c")
        ask(one, "step", number=0)
    assert summary(api, run) == [
        ("a", 3, 3, "completed"),
        ("b", 2, 30, "unfinished"),
        ("c", 1, 0, "completed"),
    ]
    assert api.list_episodes(run, task="a")[0].metrics["score"] == 0.75


def test_abandoned_episode_arrives_while_the_server_runs_and_only_once(recorded, api, run):
    with recorded(adding_server(), idle_seconds=0) as client:
        step = begin(client, "a")
        eventually(lambda: summary(api, run), [("a", 0, None, "unfinished")])
        assert step(number=0).json()["done"]
    assert len(summary(api, run)) == 1


def test_past_the_memory_limit_the_most_silent_episode_ends(recorded, api, run):
    with recorded(adding_server(), memory_mb=0.1) as client:
        silent, busy = begin(client, "a"), begin(client, "b")
        silent(number=1, padding="x" * 60_000)
        busy(number=2, padding="x" * 60_000)
        eventually(lambda: summary(api, run), [("a", 1, 1, "unfinished")])
        busy(number=0)
    assert summary(api, run) == [("a", 1, 1, "unfinished"), ("b", 2, 2, "completed")]


def test_replies_do_not_wait_for_a_stuck_recorder_and_no_gap_passes_for_whole(
    recorded, api, run, monkeypatch, caplog
):
    released, http_call = threading.Event(), backlog.http_call
    monkeypatch.setattr(backlog, "http_call", lambda one: released.wait(60) and http_call(one))
    with recorded(adding_server(), memory_mb=0.1) as client:
        step = begin(client, "a")
        for _ in range(3):  # These fill the backlog, and are refused.
            client.post("/reset", content=" " * 60_000)
        assert step(number=5).json()["reward"] == 5
        released.set()
        eventually(lambda: step(number=0).is_success and "came faster" in caplog.text, True)
    assert [one.outcome for one in api.list_episodes(run, task="a")] == ["unfinished"]


def test_failures_pass_through_and_credentials_are_not_recorded(recorded, api, run):
    with recorded(adding_server()) as client:
        client.headers.update({"Authorization": "Bearer hunter2", "Cookie": "key=hunter2"})
        crashing, garbled = begin(client, "a"), begin(client, "b")
        assert crashing(colour="red").status_code == 500
        assert client.post("/step", content=b"\xff{").status_code == 500
        crashing(number=0)
        garbled(number=1)
        assert garbled(garble=True).text == "not JSON"
        garbled(number=0)
        client.post("/reset?key=hunter2", json={"task": "c"})
    assert summary(api, run) == [
        ("a", 1, 0, "completed"),
        ("b", 1, 1, "unfinished"),
        ("c", 0, None, "unfinished"),
    ]
    assert not any(b"hunter2" in api.source(one.id) for one in api.list_episodes(run))


def test_bare_asgi_app_with_chunked_replies_and_no_sessions(url, api, run, tmp_path):
    sent, passed = [], []

    async def app(scope, receive, send):
        done = scope["path"] == "/step"
        body = json.dumps({"observation": {}, "reward": 2 if done else None, "done": done}).encode()
        await receive()
        for message in (
            {"type": "http.response.start", "status": 200},
            {"type": "http.response.body", "body": body[:9], "more_body": True},
            {"type": "http.response.body", "body": body[9:]},
        ):
            sent.append(dict(message))
            await send(message)
            assert passed == sent

    async def receive():
        return {"type": "http.request", "body": b'{"task": "a"}'}

    async def send(message):
        passed.append(message)

    recorder = rollscope.Recorder(app, run, url, spool=tmp_path)
    for path in ["/reset", "/step"] * 2:
        asyncio.run(recorder({"type": "http", "method": "POST", "path": path}, receive, send))
    recorder.close()
    assert summary(api, run) == [("a", 1, 2, "completed")] * 2


def test_malformed_address_costs_only_the_recording(tmp_path, caplog):
    app = adding_server()
    app.add_middleware(rollscope.Recorder, run="run", server="127.0.0.1:port", spool=tmp_path)
    with TestClient(app) as client:
        assert begin(client, "a")(number=3).json()["reward"] == 3
    assert "records nothing" in caplog.text
