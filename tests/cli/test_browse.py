from types import SimpleNamespace

import pytest

from rollscope import paging
from rollscope.errors import ConflictError

EPISODE_FIELDS = {
    *("id", "train_step", "split", "task", "group", "reward", "advantage", "logged_advantage"),
    *("turns", "frames", "outcome", "stop_reason", "success", "metrics"),
}


@pytest.fixture
def on_sums(rollscope, sums):
    rollscope("import", sums)
    return lambda *arguments: rollscope(*arguments, "--run", "sums")


def test_an_empty_store_says_what_to_do_next(local):
    for command in ("runs", "imports"):
        done = local(command)
        assert (done.status, done.out) == (0, "")
        assert "rollscope import PATH" in done.err


def test_runs_lists_counts_and_the_mean_reward(rollscope, on_sums):
    header, row = (line.split() for line in rollscope("runs").out.splitlines())
    shown = dict(zip(header, row, strict=True))
    names = ("name", "episodes", "groups", "last_step", "mean_reward")
    assert [shown[name] for name in names] == ["sums", "6", "2", "2", "0.5"]


def test_episodes_as_json_have_every_field_and_null_for_what_is_missing(on_sums):
    rows = on_sums("episodes", "--json").rows
    assert rows[0].keys() >= EPISODE_FIELDS
    assert (rows[0]["success"], rows[0]["logged_advantage"]) == (None, None)
    # Mean 0.25, sample deviation 0.5.
    expected = [1.5, -0.5, -0.5, -0.5, 0, 0]
    assert [row["advantage"] for row in rows] == pytest.approx(expected, abs=1e-5)


def test_a_table_shows_the_metric_that_it_is_sorted_by(on_sums):
    done = on_sums("episodes", "--where", "reward<0.5", "--sort", "-letters", "--limit", 2)
    header, *rows = (line.split() for line in done.out.splitlines())
    assert [row[header.index("metrics.letters")] for row in rows] == ["9", "2"]
    assert done.err.startswith("3 episodes. These are the first 2")


def test_a_search_shows_its_matches(on_sums):
    done = on_sums("episodes", "--search", "GIVE")
    assert done.err == "1 episode\nMean reward: 0, of 1 scored.\n"
    assert "I give up" in done.out
    assert on_sums("episodes", "--search", "GIVE", "--match-case").err == "0 episodes\n"
    assert (
        on_sums("episodes", "--search", "^4[01]$", "--regex").err
        == "2 episodes\nMean reward: 0, of 2 scored.\n"
    )
    assert on_sums("episodes", "--search", "6 x 7", "--within", "policy").err == "0 episodes\n"


def test_groups_filter_by_signal(on_sums):
    (group,) = on_sums("groups", "--where", "signal=mixed", "--json").rows
    assert (group["train_step"], group["rewards"], group["mean"]) == (1, [1, 0, 0, 0], 0.25)


def test_json_goes_through_every_page(on_sums, monkeypatch):
    monkeypatch.setattr(paging, "MAX_PAGE", 2)
    rows = on_sums("episodes", "--json", "--sort", "reward").rows
    assert [row["reward"] for row in rows] == [0, 0, 0, 1, 1, 1]
    assert len(on_sums("episodes", "--json", "--limit", 3).rows) == 3


@pytest.mark.parametrize("later", ["Xabcd", "bcd"], ids=["grown", "shrunk"])
def test_a_list_that_shifts_between_pages_stops_with_an_error(monkeypatch, later):
    monkeypatch.setattr(paging, "MAX_PAGE", 2)

    def fetch(offset, size):
        ids = later if offset else "abcd"
        return len(ids), [SimpleNamespace(id=one) for one in ids[offset : offset + size]]

    with pytest.raises(ConflictError):
        list(paging.paged(fetch, 100))


def test_show_prints_all_the_text_and_where_it_came_from(rollscope, write):
    call = {"id": "c", "function": {"name": "calc", "arguments": "6*7"}}
    reply = {"role": "assistant", "reasoning_content": "Hm. " * 5000, "tool_calls": [call]}
    record = {"messages": [reply], "reward": 12345.678, "task": "t" * 90, "logged_advantage": -2}
    path = write("exp/1.jsonl", record)
    rollscope("import", path)
    (row,) = rollscope("episodes", "--run", "exp", "--json").rows
    lines = rollscope("show", row["id"]).out.splitlines()
    assert {
        "reward: 12345.678",
        "logged_advantage: -2",
        f"task: {'t' * 90}",
        "source: exp/1.jsonl line 1",
        "--- assistant (turn 0) ---",
        f"[reasoning] {'Hm. ' * 5000}",
        "[tool call] calc(6*7)",
    } <= set(lines)
    assert rollscope("show", row["id"], "--source").out == path.read_text()


def test_what_does_not_exist_is_one_line_and_status_2(rollscope, on_sums):
    for done in (
        rollscope("episodes", "--run", "nope"),
        rollscope("groups", "--run", ".."),
        rollscope("imports", "--run", ""),
        rollscope("show", "no/pe"),
        rollscope("undo", "nope"),
        on_sums("episodes", "--where", "rewrd<1"),
        on_sums("episodes", "--search", "(", "--regex"),
    ):
        assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
        assert done.err.startswith("rollscope: ")
