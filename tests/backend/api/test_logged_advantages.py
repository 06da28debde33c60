import pytest

from tests.support.readers import SAMPLES

DISAGREES = "advantage_disagrees=true"


@pytest.mark.parametrize("case", ["trl-chat", "trl-0.29", "nemo-rl"])
def test_the_producers_formula_gives_what_it_logged(site, case):
    site.add_path(SAMPLES / "trainers" / case / "input")
    logged = [one for one in site.episodes() if one["logged_advantage"] is not None]
    assert logged
    for one in logged:
        assert one["advantage"] == pytest.approx(one["logged_advantage"], abs=1e-5)
    assert site.values("id", where=DISAGREES) == []


def test_the_flag_and_its_cause_follow_the_estimator(site):
    site.add_path(SAMPLES / "trainers/trl-text-weighted/input")
    first, *_ = site.episodes(where=DISAGREES)
    assert first["advantage_disagrees"] is True
    for path in f"episodes/{first['id']}", f"groups/{first['group']}":
        assert "Dr. GRPO" in site.get(path)["disagreement"]
    site.call("PATCH", "runs/run", json={"estimator": {"kind": "dr_grpo"}})
    assert site.values("id", where=DISAGREES) == []
    assert site.get(f"episodes/{first['id']}")["advantage_disagrees"] is False
