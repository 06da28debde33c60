import random
from statistics import fmean

import pytest

from tests.support.flawed_runs import REFUSAL, agent_run, lost_division, maths_run, refusals
from tests.support.site import rollout


def of_kind(found, kind):
    return [one for one in found.findings if one.kind == kind]


@pytest.mark.parametrize(
    ("shape", "steps"),
    [({}, (14, 18)), ({"steps": 300, "prompts": 1, "group": 8, "fresh_tasks": True}, (140, 148))],
)
def test_a_collapse_into_refusals_is_dated_and_quoted(analysed, listed, shape, steps):
    rows = maths_run(1, flaw=refusals(*steps), **shape)
    found = analysed(rows)
    (incident,) = of_kind(found, "incident")
    assert (incident, incident.level, incident.steps) == (found.findings[0], "warning", steps)
    assert "mean reward falls" in incident.title
    assert REFUSAL[:-1] in incident.title
    assert listed(incident) == {
        n for n, row in enumerate(rows) if steps[0] <= row["train_step"] <= steps[1]
    }


def test_an_outage_is_named_by_its_error(analysed):
    (incident,) = of_kind(analysed(agent_run(5, outage=range(11, 14))), "incident")
    assert incident.steps == (11, 13)
    assert "Error: 503 sandbox … is unavailable" in incident.title


def test_a_collapse_that_goes_on_is_critical(analysed):
    first = analysed(maths_run(1, flaw=refusals(24, 30))).findings[0]
    assert (first.level, first.steps) == ("critical", (24, 30))
    assert first.title.startswith("Since step 24 mean reward falls")


def test_hard_tasks_that_come_round_again_are_no_warning(analysed):
    rng = random.Random(0)
    rows = [
        rollout(
            "x",
            int(rng.random() < (0.05 if 8 <= step % 20 < 12 else 0.8)),
            train_step=step,
            task=f"{step % 20}/{task}",
            group=str(task),
        )
        for step in range(60)
        for task in range(6)
        for _ in range(4)
    ]
    assert {one.level for one in of_kind(analysed(rows), "incident")} <= {"info"}


def test_a_lost_slice_is_named_by_a_word_of_its_prompts_or_by_a_column(
    quick_site, analysed, listed
):
    rows = maths_run(2, flaw=lost_division)
    divided = {n for n, row in enumerate(rows) if "divide" in row["prompt"]}
    (lost,) = of_kind(analysed(rows), "divergence")
    assert ("“divide”" in lost.title, lost.level, listed(lost)) == (True, "warning", divided)
    ends = (range(1, 11), range(21, 31))
    means = [
        fmean(rows[n]["reward"] for n in divided if rows[n]["train_step"] in end) for end in ends
    ]
    assert [lost.early_rate, lost.late_rate] == pytest.approx(means)
    quick_site.client.scan("run", "operation", regex=r": (\w+)", within="prompts")
    (lost,) = of_kind(quick_site.client.findings("run"), "divergence")
    assert lost.where == ["columns.operation=divide"]


def test_a_steady_decline_on_eval_is_one_incident_that_train_points_to(quick_site, analysed):
    rng = random.Random(0)
    rows = [
        rollout(
            "x", int(rng.random() < 0.9 - step / 35), train_step=step, group=str(task), split="eval"
        )
        for step in range(30)
        for task in range(8)
        for _ in range(6)
    ]
    assert analysed([*maths_run(1, steps=4), *rows]).other_split_warnings >= 1
    (incident,) = of_kind(quick_site.client.findings("run", "eval"), "incident")
    since = fmean(row["reward"] for row in rows if row["train_step"] >= incident.steps[0])
    assert incident.title.startswith(
        f"Since step {incident.steps[0]} mean reward falls to {since:.2g},"
    )
