"""Episodes that two files hold in different forms are stored once, and no others are joined."""

import json
import random
import shutil
import zipfile

import numpy as np
import pytest

from rollscope.imports import NewImport
from tests.support import qdax_simulator as qdax
from tests.support.readers import SAMPLES, producer, write_jsonl
from tests.support.site import counts

ORDERS = pytest.mark.parametrize("order", [1, -1], ids=["forward", "reverse"])
CONTENT = (
    *("train_step", "split", "task", "reward", "logged_advantage", "advantage", "turns", "outcome"),
    *("stop_reason", "partial", "metrics", "components", "info", "inferred", "messages", "series"),
    *("frame_streams", "invalid_reward"),
)


def details(site, run="run"):
    listed = site.get(f"runs/{run}/episodes", limit=5000)["episodes"]
    # A file takes the longer name that an import of its parent folder gives it.
    # Columns follow in a job of their own.
    aside = dict.fromkeys(["file", "columns", "column_details"])
    return [site.get(f"episodes/{one['id']}") | aside for one in listed]


def content(site, run="run"):
    """All that is stored of each episode, whatever its id and its file."""
    found = []
    for one in details(site, run):
        source = site.http.get(f"episodes/{one['id']}/source").text
        shown = {name: one[name] for name in CONTENT} | {"group_size": len(one["siblings"])}
        found.append(json.dumps(shown | {"source": source}, sort_keys=True))
    return sorted(found)


def add_together(site, *paths, run="run"):
    return site.client.import_paths(paths, NewImport(run))


def assert_stable(site, *paths):
    before = details(site)
    for path in paths:
        assert counts(site.add_path(path))[:2] == (0, 0)
        # An option that no reader here uses makes the file be read again.
        assert counts(site.add_path(path, group_size=7))[:2] == (0, 0)
    assert details(site) == before


# QDax

ENVS = 3


def snapshot(path, rows, until, capacity, batch=ENVS):
    """Save the buffer as it is after `until` steps of each env."""
    buffer, _ = qdax.filled_buffer(qdax.each(lambda v: v[: until * ENVS], rows), capacity, batch)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".npy":
        np.save(path, buffer["data"])
    else:
        path.write_bytes(qdax.to_bytes(buffer))
    return path


def between(rows, start, stop):
    return qdax.truth(qdax.each(lambda values: values[max(start, 0) : stop], rows))


def returns(site):
    return sorted(
        (one["turns"], round(one["reward"], 6), one["outcome"], one["partial"])
        for one in site.episodes()
    )


@ORDERS
@pytest.mark.parametrize(
    ("capacity", "batch", "names"),
    [
        (300, 3, ("early.msgpack", "late.msgpack")),
        (60, 3, ("step_30/buffer.msgpack", "step_42/buffer.msgpack")),
        (64, 9, ("a/buffer.msgpack", "b/buffer.msgpack")),
        (60, 3, ("early.msgpack", "late.npy")),
    ],
    ids=["growing", "wrapped", "rolled", "two forms"],
)
def test_two_snapshots_give_each_episode_once(site, tmp_path, order, capacity, batch, names):
    rows = qdax.flat(qdax.simulate(1, steps=42))
    paths = [
        snapshot(tmp_path / name, rows, until, capacity, batch)
        for name, until in zip(names, (30, 42), strict=True)
    ]
    for path in paths[::order]:
        site.add_path(path)
    assert returns(site) == between(rows, 90 - capacity, 126)
    assert_stable(site, *paths)


@pytest.mark.parametrize("seed", range(6))
def test_a_series_of_snapshots_gives_every_step_once(site, tmp_path, seed):
    rng = random.Random(seed)
    rows = qdax.flat(qdax.simulate(seed, steps=100, limit=rng.choice([8, 30])))
    window, times = rng.choice([12, 20]), [20]
    while times[-1] < 80:
        times.append(times[-1] + rng.randint(1, window - 1))
    for until in times[:: rng.choice([1, -1])]:
        site.add_path(snapshot(tmp_path / f"step_{until}.msgpack", rows, until, window * ENVS))
    expected = between(rows, (20 - window) * ENVS, times[-1] * ENVS)
    # An env's oldest episode counts as partial unless it can be shown to be whole.
    assert [one[:3] for one in returns(site)] == [one[:3] for one in expected]
    is_whole = {one[:3] for one in expected if not one[3]}
    assert {one[:3] for one in returns(site) if not one[3]} <= is_whole
    assert sum(not one[3] for one in returns(site)) >= len(is_whole) - ENVS


@ORDERS
@pytest.mark.parametrize("overlap", [1, 16, 17, 39])
def test_an_episode_longer_than_the_buffer_is_pieced_together(site, tmp_path, order, overlap):
    states = np.random.default_rng(0).normal(size=(81 - overlap, ENVS, 2)).astype(np.float32)
    dones = np.zeros((80 - overlap, ENVS), np.float32)
    dones[-1] = 1
    steps = {"obs": states[:-1], "next_obs": states[1:], "rewards": dones + 1, "dones": dones}
    rows = qdax.flat(steps | {"truncations": dones * 0, "actions": states[:-1] * 2})
    early = snapshot(tmp_path / "early.msgpack", rows, 40, 41 * ENVS)
    late = snapshot(tmp_path / "late.msgpack", rows, 80 - overlap, 40 * ENVS)
    for path in (early, late)[::order]:
        site.add_path(path)
    assert returns(site) == [(80 - overlap, 81 - overlap, "completed", False)] * ENVS
    assert_stable(site, early, late)


@ORDERS
def test_an_episode_has_the_step_of_the_first_snapshot_with_its_end(site, tmp_path, order):
    rows = qdax.flat(qdax.simulate(2, steps=42))
    for until in (30, 42)[::order]:
        site.add_path(snapshot(tmp_path / f"step_{until}.msgpack", rows, until, 300))
    ended, total = int(rows["dones"][:90].sum()), len(between(rows, 0, 126))
    assert sorted(site.values("train_step")) == [30] * ended + [42] * (total - ended)


def test_a_buffer_that_is_overwritten_keeps_what_it_has_dropped(site, tmp_path):
    rows = qdax.flat(qdax.simulate(1, steps=54))
    for until in (30, 42, 54):
        site.add_path(snapshot(tmp_path / "buffer.msgpack", rows, until, 60))
    assert returns(site) == between(rows, 30, 162)


@pytest.mark.parametrize("alike", [1, 3])
@pytest.mark.parametrize("capacity", [300, 60])
def test_buffers_whose_episodes_start_alike_stay_apart(site, tmp_path, alike, capacity):
    expected = []
    for seed in (1, 2):
        rows = qdax.flat(qdax.simulate(0, steps=30, limit=14))
        rows["actions"][rows["age"] >= alike] += seed
        rows["actions"][rows["dones"] == 1] += seed
        # Saved when an env is within the steps that both buffers have.
        is_alike = (rows["age"] == alike - 1) & (rows["dones"] == 0)
        until = int(np.flatnonzero(is_alike)[-1]) // ENVS + 1
        site.add_path(snapshot(tmp_path / f"{seed}.msgpack", rows, until, capacity))
        expected += between(rows, until * ENVS - capacity, until * ENVS)
    assert [one[:3] for one in returns(site)] == [one[:3] for one in sorted(expected)]


@ORDERS
def test_identical_episodes_of_one_buffer_all_count(site, tmp_path, order):
    steps = qdax.simulate(1, steps=8)
    length = int(steps["dones"][:, 0].argmax()) + 1
    rows = qdax.flat(qdax.each(lambda v: np.concatenate([v[:length, :1]] * 300), steps))
    for copies in (270, 300)[::order]:
        buffer, _ = qdax.filled_buffer(
            qdax.each(lambda v, n=copies: v[: n * length], rows), 2500, 1
        )
        (tmp_path / f"{copies}.msgpack").write_bytes(qdax.to_bytes(buffer))
        site.add_path(tmp_path / f"{copies}.msgpack", envs=1)
    assert site.values("turns") == [length] * 300


def test_an_elite_counts_at_each_step_that_saved_it(site, tmp_path):
    sample = SAMPLES / "qdax/repertoire_msgpack/input/repertoire.msgpack"
    first, second = (
        site.add_path(shutil.copy(sample, tmp_path / f"step_{step}.msgpack")) for step in (1, 2)
    )
    assert counts(first) == counts(second)
    assert site.values("train_step").count(2) == first.report.new > 0


# prime-rl


def trace(name, reward, advantage=None, *, step=3, reply=None, run="r"):
    tokens = {"token_ids": [1, 2], "mask": [True, True]}
    if advantage is not None:
        tokens["advantages"] = [advantage] * 2
    said = {"role": "assistant", "content": reply or name}
    nodes = [{"message": {"role": "user", "content": "q"}}]
    nodes.append({"parent": 0, "message": said, "sampled": True} | tokens)
    return {
        "task": {"data": {"prompt": "q"}},
        "group": {"id": name[0]},
        "run": {"id": run, "work": {"type": "train"} | ({"step": step} if step else {})},
        "ok": True,
        "traces": [{"id": name, "nodes": nodes, "rewards": {"right": reward}, "ok": True}],
    }


def subset(folder, name, rows, step=3):
    return write_jsonl(folder / f"step_{step}" / "train" / name / "traces.jsonl", rows)


def prime_rl(folder, advantages=(0.5, -0.5)):
    arrived = [trace("a1", 1), trace("a2", 0), trace("a3", 0.5), trace("b1", 1)]
    trained = [trace("a1", 1, advantages[0]), trace("a2", 0, advantages[1])]
    return subset(folder, "all", arrived).parent, subset(folder, "effective", trained).parent


def trained_on(site):
    return sorted(
        (one["ending"], one["train_step"], one["metrics"].get("effective"), one["logged_advantage"])
        for one in site.episodes()
    )


@ORDERS
@pytest.mark.parametrize(
    "advantages", [(0.5, -0.5), (None, None)], ids=["advantages", "same lines"]
)
def test_effective_and_all_apart_equal_both_together(site, tmp_path, order, advantages):
    paths = prime_rl(tmp_path / "out", advantages)
    for path in paths[::order]:
        site.add_path(path)
    assert trained_on(site) == [
        ("a1", 3, 1, advantages[0]),
        ("a2", 3, 1, advantages[1]),
        ("a3", 3, 0, None),
        ("b1", 3, 0, None),
    ]
    site.add_path(tmp_path / "out", run="together")
    assert content(site) == content(site, "together")
    assert_stable(site, *paths, tmp_path / "out")


@ORDERS
def test_effective_may_repeat_the_whole_of_all(site, tmp_path, order):
    for name in ("all", "effective")[::order]:
        site.add_path(subset(tmp_path, name, [trace("a1", 1), trace("a2", 0)]))
    assert trained_on(site) == [("a1", 3, 1, None), ("a2", 3, 1, None)]


@ORDERS
def test_a_trace_that_is_trained_on_later_keeps_the_step_of_its_arrival(site, tmp_path, order):
    subset(tmp_path / "x", "all", [trace("a1", 1, step=None), trace("a2", 0, step=None)], 1)
    subset(tmp_path / "y", "effective", [trace("a1", 1, 0.5, step=None)], 2)
    for name in "xy"[::order]:
        site.add_path(tmp_path / name)
    assert trained_on(site) == [("a1", 1, 1, 0.5), ("a2", 1, 0, None)]
    assert [sorted(one["rewards"]) for one in site.groups()] == [[0, 1]]


def test_the_first_trained_trace_may_come_late_in_a_large_file(site, tmp_path):
    site.add_path(subset(tmp_path, "effective", [trace("a2049", 1, 0.5)]))
    path = subset(tmp_path, "all", [trace(f"a{n}", 1) for n in range(2050)])
    assert counts(site.add_path(path)) == (2049, 1, 0)
    assert [one["effective"] for one in site.values("metrics")] == [1] + [0] * 2049
    assert counts(site.add_path(path, group_size=7)) == (0, 0, 2050)


@pytest.mark.parametrize("other", [{"reply": "other"}, {"step": 4}, {"run": "other"}])
def test_a_reused_trace_id_is_another_episode(site, tmp_path, other):
    site.add_path(subset(tmp_path, "all", [trace("a1", 1)]))
    site.add_path(subset(tmp_path, "effective", [trace("a1", 1, 0.5, **other)]))
    assert [one.get("effective") for one in site.values("metrics")] == [None, None]


def test_equal_traces_of_two_steps_stay_apart(site, tmp_path):
    for step in (1, 2):
        subset(tmp_path / "x", "all", [trace("a1", 1, step=None), trace("a2", 0, step=None)], step)
    subset(tmp_path / "y", "effective", [trace("a1", 1, 0.5, step=None)], 2)
    site.add_path(tmp_path / "x")
    site.add_path(tmp_path / "y")
    assert trained_on(site) == [
        ("a1", 1, None, None),
        ("a1", 2, 1, 0.5),
        ("a2", 1, None, None),
        ("a2", 2, 0, None),
    ]


def test_undoing_another_import_keeps_the_zeros(site, tmp_path):
    for path in prime_rl(tmp_path):
        site.add_path(path)
    before = trained_on(site)
    site.undo(site.add_path(subset(tmp_path, "all", [trace("c1", 1, step=4)], 4)).id)
    assert trained_on(site) == before


# Harbor

JOB = SAMPLES / "harbor/atif/input"


def archive(path, members):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as packed:
        for name, file in members.items():
            packed.write(file, name)
    return path


def harbor(folder, job=JOB):
    return [
        archive(folder / f"{name}.zip", {f.relative_to(job): f for f in job.rglob(f"{name}.json")})
        for name in ("trajectory", "result")
    ]


def trial(folder, reward, said="Done.", **result):
    steps = [{"source": "user", "message": "Go."}, {"source": "agent", "message": said}]
    write_jsonl(folder / "agent/trajectory.json", [{"schema_version": "ATIF-v1.6", "steps": steps}])
    facts = {"task_name": "t", "trial_name": folder.name, "agent_info": {"name": "a"}}
    rewards = {"rewards": {"reward": reward, "style": 0.25}}
    write_jsonl(folder / "result.json", [facts | {"verifier_result": rewards} | result])
    return folder / "agent/trajectory.json", folder / "result.json"


@ORDERS
@pytest.mark.parametrize("imports", [1, 2])
def test_trajectories_and_results_in_two_archives_equal_the_job(site, tmp_path, order, imports):
    paths = harbor(tmp_path)
    if imports == 1:
        add_together(site, *(p.rename(tmp_path / f"{n}.zip") for n, p in enumerate(paths[::order])))
        paths = sorted(tmp_path.glob("*.zip"))
    else:
        for path in paths[::order]:
            site.add_path(path)
    expected = [file["episodes"][0] for file in producer("harbor/atif")["files"].values()]
    assert sorted(((one["turns"], one["reward"]) for one in site.episodes()), key=str) == sorted(
        ((one["turns"], one["reward"]) for one in expected), key=str
    )
    site.add_path(JOB, run="whole")
    assert content(site) == content(site, "whole")
    assert_stable(site, *paths, JOB)


@pytest.mark.parametrize("name", ["t__Ab3dE6g", "mine"])
@pytest.mark.parametrize(
    ("packed", "member"),
    [("agent/trajectory.json.zip", "trajectory.json"), ("logs.zip", "agent/trajectory.json")],
)
def test_each_file_of_a_trial_may_have_its_own_archive(site, tmp_path, name, packed, member):
    trajectory, result = trial(tmp_path / "plain" / name, float("nan"))
    archive(tmp_path / "job" / name / packed, {member: trajectory})
    archive(tmp_path / "job" / name / "result.json.zip", {"result.json": result})
    site.add_path(tmp_path / "job")
    site.add_path(tmp_path / "plain", run="whole")
    assert content(site) == content(site, "whole")
    assert (site.values("turns"), site.values("invalid_reward")) == ([1], ["nan"])


@ORDERS
def test_a_joined_trial_takes_another_reward_key(site, tmp_path, order):
    trial(tmp_path / "job/t__Ab3dE6g", 1)
    trajectories, results = harbor(tmp_path, tmp_path / "job")
    for path in (trajectories, results)[::order]:
        site.add_path(path)
    assert counts(site.add_path(results, reward_key="style")) == (0, 1, 0)
    assert (site.values("turns"), site.values("reward")) == ([1], [0.25])


@pytest.mark.parametrize(
    "folders", [("one/mine", "two/mine"), ("step_1/t__Ab3dE6g", "step_2/t__Ab3dE6g")]
)
def test_trials_that_only_share_a_name_stay_apart(site, tmp_path, folders):
    first, second = (trial(tmp_path / "jobs" / folder, 1) for folder in folders)
    first[1].unlink()
    second[0].unlink()
    site.add_path(tmp_path / "jobs")
    assert (site.values("turns"), site.values("reward")) == ([1, 0], [None, 1])


def test_a_retried_trial_is_another_episode(site, tmp_path):
    trial(tmp_path / "one/t__Ab3dE6g", 1, id="first")
    _, result = trial(tmp_path / "two/t__Ab3dE6g", 0, id="second")
    site.add_path(tmp_path / "one")
    site.add_path(result)
    assert site.values("reward") == [1, 0]


# rlrender


def rlrender(folder, case="mp4_tiled", number="001"):
    run = shutil.copytree(SAMPLES / "rlrender" / case / "input", folder / "out")
    return next(run.rglob(f"traj_{number}.pt")), run


def checkpoint(folder, name):
    """The same rollouts, as another checkpoint gave them."""
    lone, run = rlrender(folder)
    sidecar = run / "render.mp4.metadata.json"
    metadata, config = json.loads(sidecar.read_text()), run / "render/config.json"
    metadata["config"]["ckpt"] = name
    sidecar.write_text(json.dumps(metadata))
    config.write_text(json.dumps(metadata["config"]))
    return lone, run


@ORDERS
@pytest.mark.parametrize("case", ["mp4_tiled", "npz_pixels", "ipynb_report", "frames_two_cameras"])
def test_a_lone_rollout_and_its_folder_equal_the_folder(site, tmp_path, order, case):
    paths = rlrender(tmp_path, case)
    for path in paths[::order]:
        site.add_path(path)
    expected = [one["steps"] for one in producer(f"rlrender/{case}")["episodes"]]
    assert sorted(site.values("turns")) == sorted(expected)
    site.add_path(paths[1], run="whole")
    assert content(site) == content(site, "whole")
    assert_stable(site, *paths)


def test_a_run_that_took_over_a_renamed_rollout_can_come_again_in_parts(site, tmp_path):
    lone, run = rlrender(tmp_path)
    site.add_path(shutil.copy(lone, tmp_path / "best.pt"))
    assert counts(site.add_path(run / "render")) == (2, 1, 0)
    assert counts(site.add_path(run)) == (0, 3, 0)
    assert_stable(site, run / "render.mp4.metadata.json", run / "render")


def test_two_checkpoints_with_equal_rollouts_stay_apart(site, tmp_path):
    lone, first = checkpoint(tmp_path / "a", "a.pt")
    _, second = checkpoint(tmp_path / "b", "b.pt")
    assert [counts(site.add_path(one)) for one in (lone, first, second)] == [
        (1, 0, 0),
        (2, 1, 0),
        (3, 0, 0),
    ]
    assert_stable(site, lone, first, second)


@ORDERS
def test_a_lone_rollout_of_another_step_stays_apart(site, tmp_path, order):
    lone, run = checkpoint(tmp_path, "step_1.pt")
    (tmp_path / "step_2").mkdir()
    for path in (shutil.copy(lone, tmp_path / "step_2"), run)[::order]:
        site.add_path(path)
    assert len(site.episodes()) == 4


# Undo


def buffers(folder):
    rows = qdax.flat(qdax.simulate(1, steps=42))
    return [snapshot(folder / f"step_{until}.msgpack", rows, until, 60) for until in (30, 42)]


PAIRS = pytest.mark.parametrize("pair", [buffers, prime_rl, harbor, rlrender])


@ORDERS
@PAIRS
def test_undoing_the_second_import_restores_the_first(site, tmp_path, order, pair):
    first, second = pair(tmp_path)[::order]
    site.add_path(first)
    before = details(site), content(site)
    job = site.add_path(second)
    merged = content(site)
    site.add_path(first)
    site.undo(job.id)
    assert (details(site), content(site)) == before
    site.add_path(second)
    assert content(site) == merged


@ORDERS
@PAIRS
def test_undoing_the_first_import_leaves_the_episodes_of_the_second(site, tmp_path, order, pair):
    first, second = pair(tmp_path)[::order]
    job = site.add_path(first)
    site.add_path(second)
    merged = content(site)
    site.undo(job.id)
    assert len(site.episodes()) == site.add_path(second, run="alone").report.new
    assert_stable(site, second)
    site.add_path(first)
    assert content(site) == merged
