import pytest

from tests.support.readers import png_base64
from tests.support.site import rollout

LOOP = "Wait, let me check again. " * 30


def chat(*messages, **fields):
    return {"rollscope": 1, "reward": 0, "messages": list(messages), **fields}


def said(text):
    return {"role": "assistant", "content": text}


def tool(text, **fields):
    return {"role": "tool", "content": text, **fields}


def screens(*shades, **fields):
    turns = [said(f"move {n}") for n in range(len(shades) - 1)]
    return chat(*turns, screenshots=list(map(png_base64, shades)), **fields)


CASES = [
    (rollout(LOOP), "loop"),
    (rollout(LOOP, stop_reason="tool_error"), "tool_error"),
    (rollout(LOOP, outcome="unfinished"), None),
    (rollout("fine", prompt=LOOP), None),
    (chat(said(LOOP), tool("ok"), said("It is 4.")), None),
    (chat(*[said("ls"), tool("a.py")] * 5, outcome="truncated"), "loop"),
    (chat(*[said("ls"), tool("a.py")] * 5, outcome="completed"), None),
    (chat(*[one for n in range(6) for one in (said("next"), tool(f"page {n}"))]), None),
    (rollout("<think>So the sum is"), "token_limit"),
    (rollout("<think>So the sum is", outcome="completed"), None),
    (rollout("<think>So.</think>"), None),
    (rollout(finish_reason="length"), "token_limit"),
    (rollout(finish_reason="stop"), None),
    (rollout(stop_reason="max_turns"), "turn_limit"),
    (rollout(outcome="truncated"), None),
    (chat(said("run"), tool("no", is_error=True), outcome="error"), "tool_error"),
    (chat(said("run"), tool("Traceback (most recent call last):")), "tool_error"),
    (chat(said("run"), tool('{"error": null}')), None),
    (chat(said("run"), tool("no", is_error=True), said("I give up.")), None),
    (rollout(reward=float("nan")), "grader_error"),
    (rollout(reward=None), None),
    (rollout(stop_reason="evaluation_error"), "grader_error"),
    (screens(1, 2, 2, 2), "stuck"),
    (screens(1, 1, 2, 2), None),
    (screens(1, 2, 2, 2, outcome="completed"), None),
]


def test_each_ending_gets_its_cause_and_keeps_its_outcome(site):
    site.add([row for row, _ in CASES])
    assert site.values("stop_reason") == [cause for _, cause in CASES]
    assert site.values("outcome") == [row.get("outcome", "unknown") for row, _ in CASES]


def test_a_limit_that_a_loop_displaces_stays_visible(site):
    site.add([rollout(LOOP, outcome="truncated", stop_reason="length")])
    episode = site.get(f"episodes/{site.values('id', where='stop_reason=loop')[0]}")
    assert episode["info"] == {"source_stop_reason": "length", "cut_off_by": "token_limit"}
    assert episode["inferred"]["stop_reason"] == (
        "its last reply ends in 30 copies of the same 26-character text, "
        "until the token limit (as the source records)"
    )


def test_causes_are_counted_per_step_and_split(site):
    site.add(
        [
            *[rollout(LOOP, train_step=1)] * 2,
            rollout(train_step=1),
            rollout(train_step=2, stop_reason="token_limit"),
            rollout(train_step=3),
            rollout(LOOP, train_step=2, split="eval"),
        ]
    )
    overview = site.get("runs/run/overview")
    assert overview["total"]["stop_reasons"] == {"loop": 2, "token_limit": 1}
    assert [one["stop_reasons"] for one in overview["steps"]] == [
        {"loop": 2},
        {"token_limit": 1},
        {},
    ]


def test_steps_count_the_same_twelve_causes_as_the_total(site):
    rows = [rollout(stop_reason=f"odd {n}", train_step=1) for n in range(20)]
    site.add([*rows, *[rollout(stop_reason="stuck")] * 2, rollout(LOOP, train_step=1)] * 2)
    overview = site.get("runs/run/overview")
    total = overview["total"]["stop_reasons"]
    assert (len(total), total.pop("stuck")) == (12, 4)
    assert overview["steps"][0]["stop_reasons"] == total


def move(kind, role="assistant", **fields):
    return {"role": role, "parts": [{"type": "action", "kind": kind, **fields}]}


def test_negotiation_figures_equal_a_calculation_by_hand(site):
    ask, bid = move("offer", "opponent", price=900), move("offer", price=500)
    site.add(
        [
            chat(ask, bid, move("accept", "opponent"), task="a", metrics={"score": 1}),
            chat(ask, bid, ask, move("accept"), task="a", metrics={"score": 0.5}),
            chat(bid, move("accept"), task="a"),  # a deal at a price that the log lacks
            chat(bid, bid, bid, outcome="truncated", task="a", metrics={"score": 0}),
            chat(ask, bid, outcome="unfinished", task="a"),
            chat(move("reject"), task="b"),
            rollout(task="c", metrics={"score": 9}),
        ]
    )
    tasks = {one["task"]: one["bargaining"] for one in site.get("runs/run/overview")["tasks"]}
    assert tasks["a"] == {
        "episodes": 5,
        "decided": 4,
        "deals": 3,
        "deal_rate": 0.75,
        "rounds_mean": 2,
        "priced": 2,
        "price_mean": 700,
        "price_min": 500,
        "price_max": 900,
        "graded": 3,
        "score_mean": pytest.approx(0.5),
    }
    assert (tasks["b"]["deal_rate"], tasks["b"]["price_mean"], tasks["c"]) == (0, None, None)
    assert len(site.episodes(where="metrics.deal=1")) == 3


def test_accepting_without_any_price_is_no_negotiation(site):
    site.add([chat(move("accept")), chat(move("reject"))])
    assert site.get("runs/run/overview")["total"]["bargaining"] is None


def test_the_action_mix_counts_only_the_policy_and_pools_invented_kinds(site):
    click = move("click", x=1, y=2)
    site.add(
        [chat(click, click, move("frobnicate"), move("type", "user")), chat(click, move("done"))]
    )
    assert site.get("runs/run/overview")["total"]["actions"] == {"click": 3, "done": 1, "other": 1}
    assert len(site.episodes(where="metrics.actions.done>0")) == 1
