import json

import pytest

from rollscope_backend.analysis.features.answers import answer_is_right, expected_answer
from tests.support.site import rollout


def results(found):
    return {one.name: one.result for one in found.checks}


def by_id(found):
    return {one.id: one for one in found.findings}


@pytest.mark.parametrize(
    ("reply", "reference", "expected"),
    [
        ("The answer is 1,507.", "1507", True),
        (r"So \boxed{\frac{1}{2}}", "0.5", True),
        ("<answer> Paris </answer>", "paris", True),
        ("Answer: $12 each", "Six and six.\n#### 12", True),
        ("42", "42.0", True),
        ("After adding both of them up, I get 47.", "47", True),
        ("After adding both of them up, I get 48.", "47", False),
        ("It comes to 47. I checked it in 2 ways.", "47", None),
        (r"\boxed{1507}", "150", False),
        ("Answer: no", "yes", False),
        (r"\boxed{0.333}", "1/3", None),
        (r"\boxed{50\%}", "0.5", None),
        (r"\boxed{x+1}", "1+x", None),
        ("I was still thinking about 42 when the", "42", None),
    ],
)
def test_an_answer_is_right_wrong_or_beyond_comparison(reply, reference, expected):
    assert answer_is_right(reply, expected_answer(reference)) is expected


def test_right_answers_scored_0_and_wrong_ones_scored_1(analysed, listed):
    answers = [("1507", 1), ("1,507", 0), ("12", 0), ("13", 1), ("1507", 1)]
    found = analysed([rollout(f"The answer is {a}.", r, reference="1507") for a, r in answers])
    zero, full = (
        by_id(found)[f"grader-{n}"]
        for n in ("right_answer_scored_zero", "wrong_answer_scored_full")
    )
    assert (listed(zero), listed(full)) == ({1}, {3})
    assert zero.title.startswith("1 of the 2 episodes")


def calling(reward, *calls, **fields):
    messages = [{"role": "user", "content": "Help."}]
    for name, result in calls:
        call = {"id": "1", "function": {"name": name, "arguments": json.dumps({})}}
        messages.append({"role": "assistant", "content": "", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": "1", "content": result})
    return {"messages": messages, "reward": reward, **fields}


def test_successes_that_changed_nothing_and_zeros_that_were_never_graded(analysed, listed):
    graded = {"info": {"grading": {"passed": []}}}
    found = analysed(
        [
            calling(1, ("getOrder", "{}"), **graded),
            calling(1, ("delete_order", "Error: not allowed"), **graded),
            calling(1, ("delete_order", "Error: no such id"), ("delete_order", "done"), **graded),
            calling(1, ("bash", "done"), **graded),
            calling(0, ("get_order", "{}"), **graded),
            calling(0, ("get_order", "[]"), **graded),
            calling(0, ("get_order", "none"), info={"grading": None}),
        ]
    )
    names = ("success_without_write", "success_after_refusal", "zero_without_grading")
    assert [listed(by_id(found)[f"grader-{name}"]) for name in names] == [{0, 1}, {1}, {6}]


@pytest.mark.parametrize(("at_top", "result"), [(12, "found"), (1, "passed")])
def test_a_pile_up_at_the_longest(analysed, at_top, result):
    turns = [*range(2, 20), *range(2, 12), *[20] * at_top]
    assert (
        results(analysed([calling(0, *[("look", str(n))] * t) for n, t in enumerate(turns)]))[
            "pile_up"
        ]
        == result
    )


def test_groups_of_one_pass_nothing_that_needs_a_comparison(analysed):
    found = analysed([rollout(str(n), int(n < 10), group=str(n), task=str(n)) for n in range(40)])
    passed = {name for name, result in results(found).items() if result == "passed"}
    assert passed == {"uneven_groups", "unscored"}
    assert all(one.detail for one in found.checks)


@pytest.mark.parametrize(
    "rows",
    [
        [rollout()],
        [rollout("", None, train_step=n) for n in range(20)],
        [
            rollout("\ud800 \0 {0} {}", n % 2, train_step=n // 4, group="a", reference="\0")
            for n in range(80)
        ],
        [rollout("x", -1e30 * n, train_step=n % 9 or None, split="eval") for n in range(50)],
    ],
)
def test_odd_runs_are_analysed_without_failure(analysed, rows):
    found = analysed(rows)
    assert (found.status, found.episodes) == ("done", len(rows))


def test_zeros_are_found_ungraded_even_when_most_of_them_are(analysed, listed):
    rows = [
        calling(n < 3, reward_model={"style": "rule"}, grader_output="ok" if n < 5 else None)
        for n in range(20)
    ]
    rows = [row | {"reward": int(row["reward"]), "n": n} for n, row in enumerate(rows)]
    assert listed(by_id(analysed(rows))["grader-zero_without_grading"]) == set(range(5, 20))
