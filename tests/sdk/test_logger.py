import base64
import dataclasses
import enum
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import rollscope
from tests.support.programs import free_port
from tests.support.readers import producer, sample_rows
from tests.support.server import ROLLSCOPE, environment, serving

ROW = {"prompt": "q", "response": "a", "reward": 1}
EXAMPLE = Path(__file__).parents[2] / "examples" / "grpo_loop.py"


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("logging") / "data") as url:
        yield url


@pytest.fixture
def logged(url, tmp_path, request):
    """Makes the calls, and returns the run's episodes in full."""

    def make(calls):
        with rollscope.Logger(request.node.name, url, spool=tmp_path) as log:
            calls(log)
        with rollscope.Client(url) as api:
            return [api.episode(one.id) for one in api.episodes(request.node.name).episodes]

    return make


def as_object(row):
    if isinstance(row, list):
        return [as_object(one) for one in row]
    return dataclasses.make_dataclass("Record", row)(**row)


def test_openadapt_objects_keep_screenshots_and_each_call_is_its_own_group(logged):
    def rollout(row):
        for step in row["steps"]:
            step["observation"]["screenshot"] = base64.b64decode(step["observation"]["screenshot"])
        return as_object(row | {"steps": as_object(row["steps"])})

    group = [rollout(row) for row in sample_rows("openadapt/grpo_rollouts")[:4]]
    episodes = logged(lambda log: [log.add(group, train_step=7) for _ in range(2)])
    known = producer("openadapt/grpo_rollouts")["episodes"][:4] * 2
    assert [one.advantage for one in episodes] == pytest.approx([one["advantage"] for one in known])
    assert [one.frames for one in episodes] == [one["steps"] for one in known]
    assert len({one.group for one in episodes}) == 2
    assert {one.train_step for one in episodes} == {7}


def test_slime_samples_come_as_groups_and_later_changes_do_not_reach_them(logged):
    status = enum.Enum("Status", {"TRUNCATED": "truncated"})

    def calls(log):
        fields = {"group_index": 3, "prompt": "q", "response": "a\ud800", "response_length": 1}
        samples = [
            SimpleNamespace(**fields, status=status.TRUNCATED, reward=reward)
            for reward in (np.float32(0.5), float("nan"))
        ]
        log.add([samples])
        samples[0].reward = 9

    first, second = logged(calls)
    assert (first.reward, first.outcome, first.train_step) == (0.5, "truncated", None)
    assert (second.reward, second.invalid_reward, second.group) == (None, "nan", first.group)


def test_own_episodes_chats_steps_and_frames(logged):
    def calls(log):
        message = rollscope.Message("assistant", [rollscope.Text("hi")])
        log.add(rollscope.Episode(messages=[message], reward=np.float64(2)), split="eval", task="t")
        log.add([{"role": "user", "content": "q"}, {"role": "assistant", "content": "a"}])
        steps = {"obs": np.ones((4, 2)), "rewards": np.array([1, 2, 3]), "truncated": [0, 0, 1]}
        log.add(steps | {"seed": 5}, frames={"top": np.zeros((4, 16, 16, 3), np.uint8)}, fps=10)
        log.add([])

    own, chat, control = sorted(logged(calls), key=lambda one: (one.split, one.turns))
    assert (own.reward, own.split, own.task) == (2, "eval", "t")
    assert (chat.reward, chat.turns) == (None, 1)
    assert (control.reward, control.outcome, control.metrics["seed"]) == (6, "truncated", 5)
    assert [(one.camera, one.length, one.fps) for one in control.frame_streams] == [("top", 4, 10)]
    assert {one.name: one.rows for one in control.series} == {"obs": 4, "reward": 3}


def test_nonsense_never_raises_and_costs_only_itself(logged, caplog):
    cycle = {}
    cycle["self"] = cycle

    def calls(log):
        for nonsense in (5, "text", cycle, {"rewards": np.ones((2, 3))}, {"colour": "red"}):
            log.add(nonsense)
        log.add(ROW, train_step="soon")
        log.add(ROW)
        assert log.dropped == 4

    assert len(logged(calls)) == 1
    assert "not one number per step" in caplog.text


def test_spool_outlives_its_logger_within_its_limit(url, tmp_path, monkeypatch):
    port = free_port()
    away = f"http://127.0.0.1:{port}"
    with rollscope.Logger("later", away, spool=tmp_path / "spool", spool_mb=0.01) as log:
        log.add(ROW)
        assert not log.flush()
        log.add(ROW | {"response": os.urandom(20_000).hex()})
    assert log.dropped == 1
    with serving(tmp_path / "data", port=port), rollscope.Client(away) as api:
        rollscope.Logger("another", away, spool=tmp_path / "spool").close()
        assert [(run.name, run.episodes) for run in api.runs()] == [("later", 1)]
    assert list((tmp_path / "spool").glob("*/*")) == []


def test_every_episode_of_two_ranks_arrives_once_through_a_killed_server(tmp_path, database_url):
    port = free_port()
    url, settings = (
        f"http://127.0.0.1:{port}",
        environment(tmp_path / "data", database_url=database_url),
    )
    command = [ROLLSCOPE, "serve", "--port", str(port), "--no-worker"]
    server = subprocess.Popen(command, env=settings, start_new_session=True)
    ranks = [rollscope.Logger("run", url, spool=tmp_path / "spool") for _ in range(2)]

    def log_steps(steps):
        for step in steps:
            for rank in ranks:
                rank.add([ROW] * 200, train_step=step, group="g")
                rank.flush(timeout=0)

    try:
        log_steps([0])
        deadline = time.monotonic() + 120
        while not all(rank.flush() for rank in ranks):
            assert time.monotonic() < deadline
            time.sleep(0.2)
        log_steps(range(1, 10))
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()
    log_steps(range(10, 12))
    with (
        serving(tmp_path / "data", port=port, database_url=database_url),
        rollscope.Client(url) as api,
    ):
        for rank in ranks:
            rank.close(timeout=120)
        assert [group.size for group in api.groups("run").groups] == [400] * 12
        assert len(api.imports()) == 2


def test_example_learns_and_its_advantages_are_the_dashboards(url, tmp_path):
    settings = environment(tmp_path, server=url, spool=tmp_path)
    subprocess.run(
        [sys.executable, EXAMPLE, "--steps", "15", "--pause", "0"], env=settings, check=True
    )
    with rollscope.Client(url) as api:
        steps = api.overview("grpo-addition").steps
        episodes = api.episodes("grpo-addition").episodes
    assert [step.episodes for step in steps] == [128] * 15
    assert steps[0].reward_mean < 0.25 < 0.75 < steps[-1].reward_mean
    assert [one.advantage for one in episodes] == pytest.approx(
        [one.logged_advantage for one in episodes]
    )
