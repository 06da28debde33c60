import json

import pytest

from tests.support.readers import SAMPLES
from tests.support.site import group, numbered


def test_renamed_run_keeps_its_id_links_and_history(site):
    run_id = site.add(numbered(1)).run_id
    site.add(numbered(1), run="taken")
    (episode,) = site.values("id")
    site.call("PATCH", "runs/run", 409, json={"name": "taken"})
    for name in "", "a\nb", "nul\0", "x" * 201:
        site.call("PATCH", "runs/run", 400, json={"name": name})
    name = "<b>a/b</b> 数"
    changed = site.call("PATCH", "runs/run", json={"name": name, "description": "lr 1e-6"})
    assert (changed["id"], changed["description"]) == (run_id, "lr 1e-6")
    assert site.get(f"episodes/{episode}")["run"] == name
    assert [job["run"] for job in site.get("imports", run=run_id)] == [name]
    site.get("runs/run", 404)


def test_chosen_estimator_applies_to_lists_groups_and_episodes_alike(site):
    site.add(group("g", [0, 0, 3]))
    root = 3**0.5
    for estimator, expected in [
        ({"kind": "rloo"}, [-1.5, -1.5, 3]),
        ({"kind": "dr_grpo"}, [-1, -1, 2]),
        ("producer", [-1 / root, -1 / root, 2 / root]),
    ]:
        site.call("PATCH", "runs/run", json={"estimator": estimator})
        best = site.episodes()[2]
        ranked = site.get(f"groups/{best['group']}")["episodes"]
        siblings = site.get(f"episodes/{best['id']}")["siblings"]
        assert site.values("advantage") == pytest.approx(expected, abs=1e-5)
        for members in ranked, siblings:
            assert [one["advantage"] for one in members] == pytest.approx(expected[::-1], abs=1e-5)
    for estimator in {"epsilon": -1}, {"kind": "ppo"}, {"type": "rloo"}:
        site.call("PATCH", "runs/run", 400, json={"estimator": estimator})


def test_misspelt_field_is_refused_rather_than_ignored(site):
    site.add(numbered(1))
    assert "title" in site.call("PATCH", "runs/run", 400, json={"title": "x"})["detail"]
    body = {"run": "run", "options": {"groupsize": 8}}
    assert "groupsize" in site.call("POST", "imports", 400, json=body)["detail"]


def test_group_that_arrives_in_pieces_is_normalised_as_one(site):
    site.add(group("g", [0, 0]))
    assert site.values("advantage") == [0, 0]
    site.add(group("g", [1, 1]), "b.jsonl")
    assert site.values("advantage") == pytest.approx([-0.866, -0.866, 0.866, 0.866], abs=1e-3)


def test_every_sample_has_its_producers_advantages_and_opens(site):
    for number, path in enumerate(sorted(SAMPLES.rglob("expected.json"))):
        if not (expected := json.loads(path.read_text()).get("episodes")):
            continue  # It is to be refused.
        job = site.add_path(path.with_name("input"), run=f"sample {number}")
        found = site.get(f"runs/{job.run_id}/episodes", limit=5000)["episodes"]
        assert (len(found), job.report.problems) == (len(expected), []), path
        assert sum(site.get(f"runs/{job.run_id}/overview")["splits"].values()) == len(expected)
        assert site.get(f"episodes/{found[0]['id']}")["reward"] == found[0]["reward"]
        for want, got in zip(expected, found, strict=True):
            if "advantage" in want:
                tolerance = want.get("tolerance", 1e-4)
                assert got["advantage"] == pytest.approx(want["advantage"], abs=tolerance), path


@pytest.mark.parametrize(
    ("field", "theirs", "mine"),
    [
        ("name", "theirs", "mine"),
        ("description", "theirs", "mine"),
        ("estimator", {"kind": "rloo"}, {"kind": "max_rl"}),
    ],
)
def test_change_from_a_value_that_is_gone_is_refused_whole(site, field, theirs, mine):
    path = f"runs/{site.add(numbered(1)).run_id}"
    old = {f"old_{field}": site.get(path)[field]}
    stored = site.call("PATCH", path, json={field: theirs} | old)
    refusal = site.call("PATCH", path, 409, json={"description": "too", field: mine} | old)
    assert f"changed the run's {field}" in refusal["detail"]
    assert site.get(path) == stored
    assert site.call("PATCH", path, json={field: theirs} | old) == stored
