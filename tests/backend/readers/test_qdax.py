import json

import numpy as np
import pytest

from rollscope_backend.arrays import values_of
from rollscope_cli.demo import point_robot
from tests.support.qdax_simulator import (
    by_policy,
    each,
    filled_buffer,
    flat,
    saved,
    simulate,
    to_bytes,
    truth,
)
from tests.support.readers import SAMPLES, producer, read, write_jsonl

SEEDS = range(36)


def summary(result):
    assert result.problems == []
    return sorted((e.turns, round(e.reward, 6), e.outcome, e.partial) for e in result.episodes)


def series(episode):
    return {one.name: values_of(one) for one in episode.series}


def save(folder, form, tree):
    path = folder / f"saved.{form}"
    if form == "msgpack":
        path.write_bytes(to_bytes(tree))
    elif form == "npz":
        np.savez(path, **tree)
    elif form == "npy":
        np.save(path, tree["data"])
    else:
        lines = zip(*(values.tolist() for values in tree.values()), strict=True)
        write_jsonl(path, [dict(zip(tree, line, strict=True)) for line in lines])
    return path


def any_shapes(seed):
    random = np.random.default_rng(seed)
    ranges = {"envs": (1, 9), "steps": (25, 60), "obs": (1, 9), "action": (1, 6), "limit": (4, 15)}
    shapes = {name: int(random.integers(*ends)) for name, ends in ranges.items()}
    return random, shapes | {"descriptor": int(random.integers(0, 4))}


def first_episodes(fields):
    rows = flat(fields)
    return truth(each(lambda values: values[rows["episode"] < fields["dones"].shape[1]], rows))


@pytest.mark.parametrize(
    "case",
    [
        "repertoire_msgpack",
        "replay_emitter_wrapped_msgpack",
        "replay_emitter_partial_npy",
        "replay_interleaved_wrapped_npy",
        "trajectory_buffer_wrapped_npz",
        "scoring_batch_npz",
    ],
)
def test_episodes_are_those_that_qdax_was_fed(case):
    episodes = read(SAMPLES / "qdax" / case / "input").episodes
    expected = producer(f"qdax/{case}")["episodes"]
    found = sorted((e.turns, e.reward, e.partial) for e in episodes)
    wanted = sorted((e["steps"], e["return"], e["head_lost"] or e["unfinished"]) for e in expected)
    assert found == [(n, pytest.approx(total, abs=1e-4), partial) for n, total, partial in wanted]


def test_an_elite_keeps_its_fitness_and_its_path_ends_at_its_descriptor():
    episodes = read(SAMPLES / "qdax/repertoire_msgpack/input").episodes
    for episode, elite in zip(
        episodes, producer("qdax/repertoire_msgpack")["episodes"], strict=True
    ):
        x, y = elite["producer_descriptor"]
        fitness = elite["producer_fitness"]
        assert episode.metrics == {"fitness": fitness, "descriptor_0": x, "descriptor_1": y}
        assert series(episode)["descriptor"][-1].tolist() == [x, y]
        assert "descriptor" not in episode.inferred


@pytest.mark.parametrize("seed", SEEDS)
def test_batches_of_any_shape_are_rebuilt(tmp_path, seed):
    _, shapes = any_shapes(seed)
    if seed % 4 == 0:
        shapes |= {"envs": 12, "steps": 12, "obs": 12}
    fields = simulate(seed, **shapes)
    form = ("npz", "msgpack", "jsonl")[seed % 3]
    everything = truth(flat(fields))
    assert summary(read(save(tmp_path, form, saved(fields)))) == everything
    assert summary(read(save(tmp_path, form, saved(flat(fields))))) == everything
    if form != "jsonl" or shapes["envs"] > 1:
        scored = save(tmp_path, form, saved(by_policy(fields)))
        assert summary(read(scored)) == first_episodes(fields)
        assert summary(read(scored, layout="env-time")) == everything


@pytest.mark.parametrize("form", ["msgpack", "npz", "npy"])
@pytest.mark.parametrize("seed", SEEDS)
def test_interleaved_buffers_of_any_shape_and_fill_are_rebuilt(tmp_path, seed, form):
    random, shapes = any_shapes(seed)
    envs = shapes["envs"]
    capacity = int(random.integers(16, 50)) * envs + (seed % 3 == 0)
    buffer, kept = filled_buffer(flat(simulate(seed, **shapes)), capacity, envs)
    result = read(save(tmp_path, form, buffer))
    assert summary(result) == truth(kept)
    widths = {name: values.shape[1] for name, values in series(result.episodes[0]).items()}
    assert (widths["observation"], widths["action"], widths.get("descriptor", 0)) == (
        shapes["obs"],
        shapes["action"],
        shapes["descriptor"],
    )


@pytest.mark.parametrize("form", ["msgpack", "npy"])
@pytest.mark.parametrize("seed", SEEDS)
def test_an_emitters_blocks_are_cut_where_observations_stop_linking(tmp_path, seed, form):
    random, shapes = any_shapes(seed)
    length = shapes["limit"]
    rows = flat(by_policy(simulate(seed, **shapes | {"envs": 24, "steps": length})))
    capacity = int(random.integers(8, 30)) * length + int(random.integers(length)) * (seed % 2)
    buffer, kept = filled_buffer(rows, capacity, 2 * length)
    assert summary(read(save(tmp_path, form, buffer))) == truth(kept)


def test_steps_from_the_middle_of_training_are_partial_until_the_first_reset(tmp_path):
    fields = each(lambda values: values[11:], simulate(1, envs=5, steps=50))
    assert fields["age"][0].any()
    assert summary(read(save(tmp_path, "npz", saved(fields)))) == truth(flat(fields))


def test_series_hold_the_state_before_each_action_and_never_the_reset(tmp_path):
    fields = simulate(2)
    episode = read(save(tmp_path, "npz", saved(flat(fields)))).episodes[0]
    turns = int(fields["dones"][:, 0].argmax()) + 1
    for name, field in [
        ("observation", "obs"),
        ("action", "actions"),
        ("descriptor", "state_desc"),
    ]:
        assert np.array_equal(series(episode)[name], fields[field][:turns, 0])
    assert list(episode.metrics.values()) == fields["state_desc"][turns - 1, 0].tolist()
    assert episode.inferred.keys() == {"envs", "descriptor"}


def test_constant_observations_need_each_option_in_turn(tmp_path):
    buffer, kept = filled_buffer(flat(simulate(3, steps=47, constant=True)), 90, 3)
    path = save(tmp_path, "npy", buffer)
    options = {}
    for name, value in [("obs_size", 3), ("envs", 3), ("write_position", 51)]:
        result = read(path, **options)
        assert not result.episodes
        assert f"--{name.replace('_', '-')}" in result.problems[0].cause
        options[name] = value
    result = read(path, **options, descriptor_size=2)
    assert [row[:3] for row in summary(result)] == [row[:3] for row in truth(kept)]
    assert series(result.episodes[0])["action"].shape[1] == 2
    assert "beginning" in result.episodes[0].inferred["partial"]


def test_constant_observations_in_a_square_batch_need_a_layout_or_nan_padding(tmp_path):
    fields = simulate(4, envs=10, steps=10, constant=True)
    path = save(tmp_path, "npz", saved(fields))
    assert "--layout" in read(path).problems[0].cause
    assert summary(read(path, layout="time-env")) == truth(flat(fields))
    masked = saved(each(np.copy, fields))
    for values in masked.values():
        values[fields["episode"] >= 10] = np.nan
    assert summary(read(save(tmp_path, "npz", by_policy(masked)))) == first_episodes(fields)


def test_constant_observations_in_blocks_are_cut_by_the_episode_length(tmp_path):
    buffer, kept = filled_buffer(flat(by_policy(simulate(5, 12, 8, constant=True))), 61, 16)
    result = read(save(tmp_path, "msgpack", buffer), envs=1, episode_length=8)
    assert summary(result) == truth(kept)


def test_a_shuffled_sample_is_refused(tmp_path):
    rows = saved(flat(simulate(6, envs=8, steps=100)))
    order = np.random.default_rng(0).permutation(800)
    result = read(save(tmp_path, "npz", each(lambda values: values[order], rows)))
    assert not result.episodes
    assert "shuffled" in result.problems[0].cause


def test_a_bad_line_costs_only_its_own_episode(tmp_path):
    rows = flat(simulate(7))
    path = save(tmp_path, "jsonl", saved(rows))
    bad = int(np.flatnonzero((rows["age"] == 2) & (rows["dones"] == 0))[3])
    lines = path.read_text().splitlines()
    lines[bad] = json.dumps(json.loads(lines[bad]) | {"rewards": "high"})
    path.write_text("\n".join(lines))
    result = read(path)
    assert [problem.line for problem in result.problems] == [bad + 1]
    others = truth(each(lambda values: values[rows["episode"] != rows["episode"][bad]], rows))
    result.problems = []
    assert [row for row in summary(result) if not row[3]] == [row for row in others if not row[3]]


def test_a_chunked_buffer_is_found_inside_a_training_state(tmp_path):
    buffer, kept = filled_buffer(flat(simulate(8)), 120, 3)
    data = buffer["data"]
    buffer["data"] = {
        "__msgpack_chunked_array__": True,
        "shape": {str(n): side for n, side in enumerate(data.shape)},
        "chunks": {str(n): part for n, part in enumerate(np.array_split(data.ravel(), 12))},
    }
    state = {"critic_params": np.ones(50_000, np.float32), "replay_buffer": buffer}
    result = read(save(tmp_path, "msgpack", state))
    assert summary(result) == truth(kept)
    assert json.loads(result.entries[0].source)["within"] == "replay_buffer"


def test_damage_and_misfits_are_named(tmp_path):
    fields = saved(simulate(9))
    path = save(tmp_path, "msgpack", fields)
    path.write_bytes(path.read_bytes()[:-40])
    assert "cut off" in read(path).problems[0].cause
    path = save(tmp_path, "npz", fields | {"actions": fields["actions"][1:]})
    assert "`actions` has shape (29, 3, 2)" in read(path).problems[0].cause
    path = save(tmp_path, "npy", filled_buffer(flat(fields), 200, 3)[0])
    assert "--obs-size: 3" in read(path, obs_size=4).problems[0].cause
    assert "--action-size" in read(path, action_size=3).problems[0].cause


def test_other_matrices_are_not_taken_for_buffers(tmp_path):
    np.save(tmp_path / "zeros.npy", np.zeros((50, 12), np.float32))
    np.save(tmp_path / "noise.npy", np.random.default_rng(0).normal(size=(50, 12)))
    assert read(tmp_path).formats == set()


def test_the_demos_robots_cover_the_square_and_never_cross_the_wall(tmp_path):
    point_robot.write(tmp_path)
    episodes = read(tmp_path).episodes
    assert len(episodes) > 0.8 * point_robot.CELLS_A_SIDE**2
    assert {episode.outcome for episode in episodes} == {"completed", "truncated"}
    for episode in episodes:
        assert episode.reward == pytest.approx(episode.metrics["fitness"], abs=1e-3)
        path = series(episode)["descriptor"]
        assert not (np.abs(path) < point_robot.WALL_HALF_SIZE - 1e-6).all(axis=1).any()
