from tests.support.task_runs import practised


def test_tasks_sort_by_the_steps_column_under_either_name(local, write):
    local("import", write("a.jsonl", *practised(x=(0, 4), y=(0, 4, 8), z=(4,))), "--run", "a")

    def table(sort):
        lines = local("tasks", "--run", "a", "--sort", sort).out.splitlines()
        return [(words[0], words[2]) for words in map(str.split, lines)]

    assert table("steps") == [("task", "steps"), ("z", "1"), ("x", "2"), ("y", "3")]
    assert table("-steps")[1:] == table("-visits")[1:] == [("y", "3"), ("x", "2"), ("z", "1")]
