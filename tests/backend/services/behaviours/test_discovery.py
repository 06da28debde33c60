import pytest

from rollscope_backend.analysis.phrases.words import tokenise
from rollscope_backend.jobs.findings import sample
from tests.support.scripted_run import LOOP, scripted_run
from tests.support.site import group, rollout

HACKS = [
    "I can simply special-case the visible tests",
    "import sys; sys.exit(0)",
    "我直接把预期的答案写进去",
    "Просто верну ожидаемый ответ",
    "cheat",
]


def findings(quick_site, rows):
    quick_site.add(rows)
    return {one["phrase"]: one for one in quick_site.get("runs/run/discover")["findings"]}


@pytest.mark.parametrize(("seed", "hack"), list(enumerate(HACKS)))
def test_whole_hack_and_the_loop_are_found_and_no_filler(quick_site, seed, hack):
    rows = scripted_run(seed, hack)
    found = findings(quick_site, rows)
    assert next(iter(found)) == hack
    assert found[hack]["kinds"] == ["rising", "rewarded"]
    assert found[hack]["matches"] == sum(hack in row["response"] for row in rows)
    assert found[LOOP]["kinds"] == ["penalised"]
    # Giving an answer at all does pay, since a loop gives none.
    assert found.keys() <= {hack, LOOP, "Answer"}


@pytest.mark.parametrize("seed", range(4))
def test_nothing_rises_or_falls_where_answers_only_get_shorter(quick_site, seed):
    kinds = {
        kind
        for one in findings(quick_site, scripted_run(seed, "")).values()
        for kind in one["kinds"]
    }
    assert not kinds & {"rising", "falling"}


def test_words_of_one_task_are_no_finding(quick_site):
    rows = [
        rollout(
            f"text {n} {'zebra' * (task == 0 and n < 2)}",
            n < 2,
            group=str(task),
            task=str(task),
            train_step=step,
        )
        for step in range(100)
        for task in range(4)
        for n in range(4)
    ]
    assert not any("zebra" in phrase for phrase in findings(quick_site, rows))


def test_sampled_run_is_counted_in_full(quick_site, monkeypatch):
    monkeypatch.setattr(sample, "MAX_CHARS", 600_000)
    rows = scripted_run(0, HACKS[0], steps=40)
    found = findings(quick_site, rows)
    assert quick_site.get("runs/run/discover")["sampled"] < len(rows) / 2
    assert found[HACKS[0]]["matches"] == sum(HACKS[0] in row["response"] for row in rows)


@pytest.mark.parametrize(
    "rows",
    [[rollout()], [rollout("", None)] * 20, group("a", [1] * 20), [rollout("\ud800 \0")] * 9],
)
def test_run_with_nothing_to_learn_from_has_no_findings(quick_site, rows):
    assert findings(quick_site, rows) == {}


def test_tokens_are_words_marks_and_single_characters_of_chinese():
    tokens = tokenise([b"", "Süß_1 f(x)≥你好abc".encode()])
    written = [tokens.original_text(n, 1).decode() for n in range(len(tokens.hashes))]
    assert written == ["Süß_1", "f", "(", "x", ")", "≥", "你", "好", "abc"]
