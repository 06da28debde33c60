import io

import pytest


@pytest.fixture
def on_sums(rollscope, sums):
    rollscope("import", sums)
    return lambda *arguments: rollscope(*arguments, "--run", "sums")


def test_a_run_of_any_name_keeps_its_episode_ids(rollscope, on_sums):
    ids, old = [row["id"] for row in on_sums("episodes", "--json").rows], "sums"
    for name in ("team/exp?lr=1%2F#3", "..", "[red]試験 1"):
        assert rollscope("rename", name, "--run", old).status == 0
        assert [row["id"] for row in rollscope("episodes", "--run", name, "--json").rows] == ids
        old = name


def test_the_estimator_changes_the_advantages(on_sums):
    # The best of the rewards 1, 0, 0, 0.
    for arguments, advantage in [
        (["dr_grpo"], 0.75),
        (["rloo"], 1),
        (["grpo", "--std", "population", "--epsilon", 0], 3**0.5),
        (["--std", "sample", "--epsilon", 0.25], 1),
        (["producer"], 0.75 / 0.500001),
    ]:
        assert on_sums("estimator", *arguments).status == 0
        assert on_sums("episodes", "--json").rows[0]["advantage"] == pytest.approx(advantage)


def test_a_setting_that_would_have_no_effect_is_refused(on_sums):
    before = on_sums("estimator").out
    for arguments in (["rloo", "--std", "sample"], ["producer", "--epsilon", 1], ["--epsilon=inf"]):
        done = on_sums("estimator", *arguments)
        assert done.status == 2
        assert "--epsilon" in done.err
    assert on_sums("estimator").out == before


def test_delete_needs_a_yes_and_leaves_the_files(rollscope, on_sums, sums, monkeypatch):
    for answer in ("", "n\n"):
        monkeypatch.setattr("sys.stdin", io.StringIO(answer))
        refused = on_sums("delete")
        assert refused.status == 1
        assert "--yes" in refused.err
    assert on_sums("delete", "--yes").err == 'Deleted "sums" and its 6 episodes.\n'
    assert rollscope("runs", "--json").rows == []
    assert sums.exists()
