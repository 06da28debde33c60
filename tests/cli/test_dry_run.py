ROWS = [{"id": n, "text": f"answer {n}", "info": {"pts": n / 2}} for n in (1, 2)]


def test_a_dry_run_shows_the_episodes_and_leaves_no_trace(rollscope, write):
    path = write("mine/a.jsonl", *ROWS, "{oops")
    before = rollscope("imports", "--json").rows
    done = rollscope("import", path, "--map", "reward=info.pts", "--dry-run")
    assert done.status == 1
    assert done.out.splitlines()[1].split() == ["1", "train", "0.5", "answer", "1"]
    assert "a.jsonl line 3" in done.err
    assert "Read 2 episodes. Nothing was stored." in done.err
    assert (rollscope("runs", "--json").rows, rollscope("imports", "--json").rows) == ([], before)


def test_the_map_that_the_message_suggests_works(rollscope, write):
    path = write("mine/a.jsonl", *ROWS)
    refused = rollscope("import", path)
    assert (refused.status, "--map reward=info.pts." in refused.err) == (2, True)
    assert rollscope("import", path, "--run", "mine", "--map", "reward=info.pts").status == 0
    assert [r["reward"] for r in rollscope("episodes", "--run", "mine", "--json").rows] == [0.5, 1]


def test_a_map_needs_a_name_and_a_field(local, sums):
    done = local("import", sums, "--map", "pts")
    assert (done.status, "NAME=FIELD" in done.err) == (2, True)
