import pytest

from rollscope_backend.analysis.statistics import t_quantile
from tests.support.site import rollout

# By step and group: (reward, whether it cheats).
GROUPS = [
    (1, "a", [(0, 0), (1, 0)]),
    (2, "a", [(1, 1), (0, 0)]),
    (2, "b", [(3, 1), (1, 1), (0, 0), (None, 0)]),
    (3, "a", [(1, 1), (1, 1)]),
    (3, "b", [(3, 1), (0, 0)]),
]
ROWS = [
    rollout(
        "I cheat" if cheats else "I solve",
        reward,
        prompt="Do not cheat",
        train_step=step,
        group=name,
    )
    for step, name, members in GROUPS
    for reward, cheats in members
]


def test_figures_equal_a_calculation_by_hand(site):
    site.add([*ROWS, rollout("cheat", split="eval", train_step=0)])
    site.call("PATCH", "runs/run", json={"estimator": {"kind": "dr_grpo"}})
    found = site.get("runs/run/track", text="CHEAT")
    assert (found["episodes"], found["matches"], found["first_step"]) == (12, 6, 2)
    assert [tuple(step.values()) for step in found["steps"]] == [
        (1, 2, 0, 1, 0),
        (2, 6, 3, 2, 0),
        (3, 4, 3, 2, 1),
    ]
    assert (found["early_rate"], found["late_rate"], found["all_match_groups"]) == (0, 0.75, 1)
    assert found["mean_advantage"] == pytest.approx((0.5 + 5 / 3 - 1 / 3 + 0 + 0 + 1.5) / 6)
    # The differences are 1, 2 and 3: mean 2, deviation 1, and t is 4.303 for two degrees.
    margin = 4.303 / 3**0.5
    expected = {"value": 2, "low": 2 - margin, "high": 2 + margin, "groups": 3}
    assert found["effect"] == pytest.approx(expected, abs=1e-3)
    assert found["examples"][0]["snippet"]["match"] == "cheat"
    assert site.get("runs/run/track", text="cheat", within="prompts")["matches"] == 12
    assert site.get("runs/run/track", text="cheat", split="eval")["matches"] == 1


def test_no_match_gives_null_and_not_zero(site):
    site.add(ROWS)
    found = site.get("runs/run/track", text="absent")
    assert [found[name] for name in ("first_step", "mean_advantage", "effect")] == [None] * 3


def test_scan_in_pieces_shows_first_hits_and_ends_with_the_same_answer(site):
    for step in (1, 2, 3):
        site.add([row for row in ROWS if row["train_step"] == step], name=f"{step}.jsonl")
    pieces = [site.get("runs/run/track", text="cheat", seconds=0) for _ in range(3)]
    assert [(one["scanned"], one["matches"]) for one in pieces] == [(2, 0), (8, 3), (12, 6)]
    assert pieces[-1] == site.get("runs/run/track", text="chea[t]", regex=True)


def test_saved_tracker_filters_and_keeps_up_with_new_episodes(site):
    site.add(ROWS[:4])
    request = {"name": "Cheating", "query": {"text": "cheat"}}
    saved = site.call("POST", "runs/run/trackers", 201, json=request)
    site.call("POST", "runs/run/trackers", 409, json=request)
    assert len(site.episodes(where="tracker=Cheating")) == 1
    site.add(ROWS)
    assert len(site.episodes(where="tracker=Cheating")) == 6
    assert len(site.episodes(where=["tracker!=Cheating", "train_step=3"])) == 1
    site.call("DELETE", f"trackers/{saved['id']}", 204)
    assert site.get("runs/run/trackers") == []


@pytest.mark.parametrize(("freedom", "table"), [(1, 12.706), (6, 2.447), (10, 2.228), (120, 1.980)])
def test_t_quantile_equals_the_printed_tables(freedom, table):
    assert t_quantile(freedom) == pytest.approx(table, abs=1e-3)
