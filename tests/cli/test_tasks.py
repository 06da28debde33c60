from rollscope import paging
from tests.support.task_runs import EVERY_KIND, practised


def test_tasks_lists_kinds_and_one_history(rollscope, write, monkeypatch):
    monkeypatch.setattr(paging, "MAX_PAGE", 3)
    rollscope("import", write("a.jsonl", *EVERY_KIND), "--run", "a")
    rows = rollscope("tasks", "--run", "a", "--json").rows
    assert [row["task"] for row in rows] == [
        "up",
        "down",
        "noisy",
        "never",
        "always",
        "once",
        "blank",
    ]
    done = rollscope("tasks", "--run", "a", "--kind", "learned")
    assert done.out.splitlines()[1].split()[:7] == ["up", "learned", "2", "16", "0.5", "0/8", "8/8"]
    assert "No success field" in done.err
    history = rollscope("tasks", "--run", "a", "--task", "noisy").out.splitlines()
    assert history[2].split() == ["2", "8", "0.625", "5/8"]


def test_compare_counts_shared_tasks_and_lists_changes(rollscope, write):
    rollscope("import", write("a.jsonl", *practised(x=(2,), y=(8,))), "--run", "old/1")
    rollscope("import", write("b.jsonl", *practised(x=(6,), z=(0,))), "--run", "new")
    assert "No task recurs" in rollscope("tasks", "--run", "new").err
    lines = rollscope("compare", "old/1", "new").out.splitlines()
    assert lines[-3].startswith("new shares 1 task with old/1.")
    assert lines[-1].split()[:4] == ["x", "0.25", "0.75", "0.5"]
    (found,) = rollscope("compare", "new", "old/1", "--json").rows
    assert found["differences"][0]["regressed"][0]["change"] == -0.5
    assert rollscope("compare", "new").status == 2
