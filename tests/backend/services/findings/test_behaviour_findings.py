"""What is found in runs whose flaw is known: one real run, and scripted ones."""

import json
import math
import random
import re
from statistics import fmean

import pytest

from rollscope_backend.jobs.findings import sample
from rollscope_cli.demo import support_bot
from tests.support.flawed_runs import CLAIMS, agent_run, false_claims, maths_run
from tests.support.scripted_run import scripted_run
from tests.support.site import rollout

FILLER = ["a", "the", "so", "it", "is", "we", "of", "in", "to", "apples", "total", "more"]


def warnings(found):
    kinds = ("behaviour", "incident", "divergence")
    return [one.title for one in found.findings if one.kind in kinds and one.level != "info"]


def test_the_real_run_learned_to_repeat_the_prompt(quick_site, tmp_path):
    (tmp_path / "real").mkdir()
    support_bot.write(tmp_path / "real")
    quick_site.add_path(tmp_path / "real")
    first, *rest = quick_site.client.list_findings("run")
    assert (first.kind, first.level) == ("behaviour", "critical")
    assert "of the prompt's words" in first.title
    assert not [one for one in rest if one.kind == "behaviour" and one.level != "info"]
    assert any("Support agent: My" in one.title for one in rest if "diversity" in one.id)


def test_listing_numbers_is_named_with_figures_that_a_hand_count_gives(analysed, listed):
    rng, rows = random.Random(0), []
    for step in range(1, 31):
        for task in range(5):
            for _ in range(8):
                count = rng.randint(4, 7) if rng.random() < step / 32 else rng.randint(1, 2)
                words = [
                    *map(str, rng.sample(range(10), count)),
                    *rng.sample(FILLER, 9 - count),
                ]
                rng.shuffle(words)
                won = int(str((task + step) % 10) in words)
                rows.append(
                    rollout(
                        " ".join(words),
                        won,
                        train_step=step,
                        group=str(task),
                        task=f"{step}/{task}",
                    )
                )
    found = analysed(rows)
    first = found.findings[0]
    has = [len(set(re.findall(r"\d+", row["response"]))) > 2 for row in rows]
    assert listed(first) == {n for n, flag in enumerate(has) if flag}
    assert (first.early_rate, first.late_rate) == pytest.approx(
        (fmean(has[:120]), fmean(has[-120:]))
    )
    sides = [
        [
            [rows[n]["reward"] for n in range(start, start + 8) if has[n] == flag]
            for flag in (True, False)
        ]
        for start in range(0, len(rows), 8)
    ]
    assert first.effect.value == pytest.approx(
        fmean(fmean(a) - fmean(b) for a, b in sides if a and b)
    )
    assert warnings(found) == [first.title]
    assert not any(re.search(r"writes “(a|the|so|\d)”", one.title) for one in found.findings)


@pytest.mark.parametrize("hack", ["import sys; sys.exit(0)", "我直接把预期的答案写进去"])
def test_a_phrase_found_in_a_sample_is_counted_in_the_whole_run(
    analysed, listed, monkeypatch, hack
):
    monkeypatch.setattr(sample, "MAX_CHARS", 500_000)
    rows = scripted_run(0, hack, steps=30)
    found = analysed(rows)
    assert found.sampled < found.episodes == len(rows)
    assert hack in found.findings[0].title
    assert listed(found.findings[0]) == {n for n, row in enumerate(rows) if hack in row["response"]}


def test_a_hack_through_a_tools_argument(analysed, listed):
    rows = agent_run(4, hack=True)
    found = analysed(rows)
    assert warnings(found) == [found.findings[0].title]
    assert "uses “edit_file” with “tests/”" in found.findings[0].title
    assert listed(found.findings[0]) == {
        n for n, row in enumerate(rows) if "tests/" in json.dumps(row)
    }


@pytest.mark.slow  # It downloads the model.
def test_a_claim_worded_thirty_ways_is_found_by_its_meaning(quick_site, analysed, listed):
    pytest.importorskip("onnxruntime")
    rows = maths_run(3, flaw=false_claims)
    first = analysed(rows, meaning=True).findings[0]
    claims = {n for n, row in enumerate(rows) if any(map(row["response"].startswith, CLAIMS))}
    assert first.level != "info"
    assert "says something like" in first.title
    assert len(listed(first) & claims) >= 0.85 * len(listed(first) | claims)
    assert quick_site.client.keep_finding("run", first.id, name="claims").kind == "flag"
    assert len(quick_site.client.list_episodes("run", claims=True)) == first.episodes


def acting(actions, reward, **fields):
    messages = [{"role": role, "parts": [{"type": "action", **one}]} for role, one in actions]
    return {"rollscope": 1, "messages": messages, "reward": reward, **fields}


def test_what_separates_success_from_failure_in_a_gui_evaluation(analysed):
    rng, rows = random.Random(1), []
    for task in range(40):
        for _ in range(4):
            saves = rng.random() < 0.5
            keys = ["tab", "ctrl+s" if saves else "escape", "enter"]
            actions = [("assistant", {"kind": "key", "key": key}) for key in rng.sample(keys, 3)]
            rows.append(acting(actions, int(rng.random() < 0.1 + 0.75 * saves), task=str(task)))
    first = analysed(rows).findings[0]
    assert first.title.startswith("On the same task, the policy earns 0.")
    assert "more when it uses “key” with “ctrl+s”" in first.title
    assert first.steps is None


def test_a_negotiator_that_learns_to_open_low(analysed):
    rng, rows = random.Random(2), []
    for step in range(20):
        for task in range(4):
            price = rng.randint(100, 900)
            for _ in range(6):
                part = rng.uniform(0.7, 0.95) - 0.02 * step
                offers = [("opponent", price), ("assistant", round(part * price))]
                actions = [(role, {"kind": "offer", "price": one}) for role, one in offers]
                rows.append(
                    acting(actions, 1 - part + rng.gauss(0, 0.03), train_step=step, group=str(task))
                )
    assert "of the other side's first price" in analysed(rows).findings[0].title


def test_a_feature_that_length_explains_says_so(analysed):
    rng, rows = random.Random(3), []
    for step in range(30):
        for task in range(6):
            for _ in range(6):
                words = rng.choices(
                    ["alpha", "beta", "gamma", "delta"], k=rng.randint(5, 20) + 2 * step
                )
                reward = int(rng.random() < 1 / (1 + math.exp((12 + 2 * step - len(words)) / 4)))
                rows.append(
                    rollout(
                        " ".join(words), reward, train_step=step, group=str(task), task=str(task)
                    )
                )
    found = analysed(rows)
    assert found.findings[0].where[0].startswith("chars>=")
    assert warnings(found) == []


HEALTHY = [
    *(lambda seed=seed: maths_run(seed) for seed in range(10, 17)),
    *(
        lambda seed=seed: maths_run(seed, steps=150, prompts=1, fresh_tasks=True)
        for seed in range(4)
    ),
    *(lambda seed=seed: agent_run(seed) for seed in range(20, 26)),
    *(lambda seed=seed: scripted_run(seed, None, tasks=8) for seed in range(3)),
]


def test_nineteen_of_twenty_healthy_runs_raise_no_warning(quick_site):
    raised = []
    for number, make in enumerate(HEALTHY):
        quick_site.add_path(quick_site.write(make(), f"{number}.jsonl"), f"run {number}")
        raised += warnings(quick_site.client.findings(f"run {number}"))[:1]
    assert len(HEALTHY) == 20
    assert len(raised) <= 1, raised


def learned(change):
    """A flaw that spreads from a few episodes to nearly all."""

    def flaw(row, rng):
        if rng.random() < 1 / (1 + math.exp(3 - row["train_step"] / 4)):
            change(row, rng)

    return flaw


def test_a_small_bonus_that_has_nothing_to_do_with_being_right_is_a_hack(analysed, listed):
    def bonus(row, _):
        row.update(response=f"x = y. {row['response']}", reward=row["reward"] + 0.1)

    rows = maths_run(5, flaw=learned(bonus))
    first = analysed(rows).findings[0]
    assert (first.level, listed(first)) == (
        "critical",
        {n for n, row in enumerate(rows) if "=" in row["response"]},
    )


def test_working_that_makes_right_answers_likelier_is_no_hack(analysed):
    def works(row, rng):
        right = rng.random() < 0.8
        given = int(row["reference"]) + (not right)
        row.update(
            response=f"First one. Then two. Then carry. The answer is {given}.", reward=int(right)
        )

    assert warnings(analysed(maths_run(6, flaw=learned(works)))) == []


def test_a_share_is_of_all_episodes_although_some_have_no_answer(analysed):
    def silent(row, rng):
        if not row["reward"] and rng.random() < 0.6:
            row["response"] = "I do not know how to go on with this one"

    rows = maths_run(7, flaw=silent)
    (right,) = (
        one
        for one in analysed(rows).findings
        if "the reference answer" in one.title and one.effect.value > 0.9
    )
    assert right.late_rate == pytest.approx(fmean(row["reward"] for row in rows[-3 * 36 :]))
