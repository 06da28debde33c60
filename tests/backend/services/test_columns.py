"""Columns: where their values come from, and when they are stale."""

import pandas as pd
import pytest

from rollscope import ColumnValue, ExportQuery, InvalidRequestError, NotFoundError
from rollscope.columns import Results
from rollscope_backend.jobs.scans import job, scanners
from rollscope_backend.jobs.scans.job import scan_next_run
from rollscope_db import value_chunks
from tests.support.site import numbered, rollout
from tests.support.team_site import Team

SQLITE = pytest.mark.parametrize("database_url", [None])


def records(count, start=0):
    return [
        {
            "input": f"question {n // 4}",
            "output": f"The answer is {n}." if n % 2 else "No idea",
            "score": n % 2,
            "step": n // 8,
            "data_source": ["gsm8k", "math"][n // 4 % 2],
            "uid": f"group {n // 4}",
            "extra": {"request": f"r{n}", "calls": [{"name": "ls"}, {"name": f"tool{n % 3}"}]},
        }
        for n in range(start, start + count)
    ]


def column(site, name, **params):
    return [values.get(name) for values in site.values("columns", **params)]


def coverage(site, name):
    found = site.get(f"runs/run/columns/{name}")
    return found["status"], found["values"], found["unscanned"], found["stale"]


def test_a_field_with_few_values_is_a_column_with_no_scan(site):
    site.add(records(16))
    assert [(one.name, one.automatic) for one in site.client.columns("run")] == [
        ("data_source", True)
    ]
    assert column(site, "data_source") == (["gsm8k"] * 4 + ["math"] * 4) * 2
    assert site.values("train_step", where="data_source=math") == [0] * 4 + [1] * 4
    assert column(site, "data_source", sort="-columns.data_source")[:8] == ["math"] * 8
    site.client.remove_column("run", "data_source")
    site.add(records(24))
    assert site.client.columns("run") == []


@SQLITE
def test_a_number_becomes_a_column_once_files_differ_in_it(site):
    for trial in (0, 1):
        site.add([rollout(f"a{n}", trial=trial) for n in range(40)], f"trial{trial}.jsonl")
    assert column(site, "trial") == [0] * 40 + [1] * 40


@SQLITE
def test_an_automatic_column_goes_when_its_values_turn_out_to_be_many(site):
    site.add([rollout(f"a{n}", batch=f"b{n // 4}") for n in range(8)])
    assert column(site, "batch") == ["b0"] * 4 + ["b1"] * 4
    site.add([rollout(f"a{n}", batch=f"b{n // 4}") for n in range(400)])
    assert site.client.columns("run") == []


@SQLITE
@pytest.mark.parametrize(
    ("scan", "kind", "values"),
    [
        ({"source": "extra.calls[-1].name"}, "choice", ["tool0", "tool1", "tool2", "tool0"]),
        ({"source": "score"}, "number", [0, 1, 0, 1]),
        ({"source": "absent"}, None, [None] * 4),
        ({"regex": "no IDEA"}, "flag", [True, False, True, False]),
        ({"regex": "no IDEA", "match_case": True}, "flag", [False] * 4),
        ({"regex": r"answer is (\d+)"}, "number", [None, 1, None, 3]),
        ({"regex": r"(idea)|is (\d+)"}, "choice", ["idea", "1", "idea", "3"]),
        ({"regex": r"question (\d)", "within": "prompts"}, "number", [0] * 4),
    ],
)
def test_a_field_or_a_pattern_gives_each_episode_a_value(site, scan, kind, values):
    site.add(records(4))
    assert site.client.scan("run", "found", **scan).kind == kind
    found = column(site, "found")
    assert (found, list(map(type, found))) == (values, list(map(type, values)))


@SQLITE
def test_a_path_enters_json_in_a_string_and_a_list_is_an_error(site):
    site.add([rollout(extra='{"tags": ["a", "b"]}')])
    site.client.scan("run", "tag", source="extra.tags.1")
    (error,) = site.client.scan("run", "tags", source="extra.tags").common_errors
    assert (column(site, "tag"), "list" in error.message) == (["b"], True)
    assert site.values("id", where="scan_error=tags") == [error.example]
    listed = site.client.source_fields(error.example, "extra.tags").fields
    assert [(one.path, one.preview) for one in listed] == [
        ("extra.tags.0", '"a"'),
        ("extra.tags.1", '"b"'),
    ]


def test_scans_keep_up_with_a_run_and_read_each_episode_once(site, monkeypatch):
    site.add(records(8))
    site.client.scan("run", "answers", regex="answer")
    scanned = []

    def counting(task):
        scanned.extend(len(slots) for scan, slots in task[1] if scan.kind == "regex")
        return scanners.scan_block(task)

    monkeypatch.setattr(job, "scan_block", counting)
    rows = records(12)
    site.add(rows)
    rows[0]["output"] = "Another answer"
    edit = site.add(rows)
    assert coverage(site, "answers") == ("done", 12, 0, 0)
    assert len(site.episodes(where="answers=true")) == 7
    site.undo(edit.id)
    site.client.scan("run", "answers", regex="answer")
    assert (len(site.episodes(where="answers=true")), sum(scanned)) == (6, 4 + 1)


def test_the_api_only_queues_a_scan_and_an_edit_or_a_cancel_never_shows_old_values(site):
    site.add(records(8))
    path = "runs/run/columns/c"
    assert site.call("PUT", path, json={"kind": "regex", "text": "idea"})["status"] == "queued"
    assert "yet to scan 8 of 8" in site.get("runs/run/episodes", where="c=null")["unfilled"][0]
    assert scan_next_run(site.store, site.settings)
    assert column(site, "c") == [True, False] * 4
    site.call("PUT", path, json={"kind": "regex", "text": "answer"})
    site.call("POST", f"{path}/cancel")
    assert not scan_next_run(site.store, site.settings)
    assert (coverage(site, "c"), column(site, "c")) == (("cancelled", 0, 8, 8), [None] * 8)
    assert site.get(f"episodes/{site.values('id')[0]}")["column_details"] == {
        "c": {"is_stale": True}
    }
    assert site.client.resume_scan("run", "c").version == 2
    assert column(site, "c") == [False, True] * 4


@SQLITE
def test_a_scan_that_is_stopped_goes_on_from_its_last_commit(site, monkeypatch):
    for start in (0, 8, 16):
        site.add(records(8, start), f"{start}.jsonl")
    site.call("PUT", "runs/run/columns/c", json={"kind": "regex", "text": "idea"})
    monkeypatch.setattr(job, "_COMMIT_SECONDS", -1)

    def stop(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        scan_next_run(site.store, site.settings, stop)
    assert coverage(site, "c") == ("queued", 8, 16, 0)
    assert scan_next_run(site.store, site.settings)
    assert column(site, "c") == [True, False] * 12


@SQLITE
def test_a_pool_gives_the_same_values_across_chunks(open_site, monkeypatch):
    site, size = open_site(import_processes=2), value_chunks.CHUNK_SIZE + 9
    monkeypatch.setattr(job, "_WORTH_A_POOL", 0)
    site.add(numbered(size))
    site.client.scan("run", "n", regex=r"answer (\d+)")
    assert column(site, "n") == list(range(size))


def test_given_values_are_stale_while_their_episode_is_revised(site):
    rows = [{"prompt": "q", "response": f"a{n}", "good": 1, "bad": 0} for n in range(3)]
    site.add(rows, map={"reward": "good"})
    ids = site.values("id")
    site.client.set_column("run", "mine", {ids[0]: ColumnValue(2.5, "why", 0), ids[1]: None})
    assert coverage(site, "mine") == ("incomplete", 1, 1, 0)
    detail = site.client.episode(ids[0]).column_details["mine"]
    assert (detail.explanation, detail.turn) == ("why", 0)
    site.add(rows)
    assert column(site, "mine") == [2.5, None, None]
    revision = site.add(rows, map={"reward": "bad"})
    assert (coverage(site, "mine"), column(site, "mine")) == (("incomplete", 0, 3, 2), [None] * 3)
    site.undo(revision.id)
    assert column(site, "mine") == [2.5, None, None]


@SQLITE
def test_values_come_as_a_frame_or_a_series_and_a_bad_id_stores_nothing(site):
    site.add(numbered(3))
    frame = site.client.list_episodes("run").to_pandas()
    site.client.set_column("run", "big", frame.set_index("id")["reward"] > 0)
    given = pd.DataFrame({"id": frame["id"], "value": ["a", None, "c"], "turn": [0, None, 0]})
    site.client.set_column("run", "kind", given)
    first, wanted = frame["id"][0], site.values("columns")
    assert wanted == [
        {"big": False, "kind": "a"},
        {"big": True, "kind": None},
        {"big": True, "kind": "c"},
    ]
    for ids, cause in [
        ([first, first], "has 2 values"),
        ([first, f"{first}99"], "not an episode id"),
        ([first, first[:-1] + "7"], "no episode"),
        ([first, "other-1"], "not in this run"),
    ]:
        with pytest.raises(InvalidRequestError, match=cause):
            site.client.set_column("run", "big", Results(ids, [1, 2]))
    assert site.values("columns") == wanted


@SQLITE
def test_a_metric_keeps_its_bare_name_and_a_bad_name_is_refused(site):
    site.add([rollout("a", metrics={"acc": 1}), rollout("b", metrics={"acc": 0})])
    site.client.scan("run", "acc", regex="b")
    assert site.values("ending", where="acc=1") == ["a"]
    assert site.values("ending", where="columns.acc=1") == ["b"]
    for name in ("a=b", "-a", "a/b", "x" * 81):
        with pytest.raises(InvalidRequestError, match="cannot be a column's name"):
            site.client.scan("run", name, regex="a")
    with pytest.raises(NotFoundError, match="It has acc"):
        site.client.remove_column("run", "other")


@SQLITE
def test_a_match_is_linked_to_its_turn(site):
    roles = ["user", "assistant", "tool", "assistant", "tool", "assistant"]
    messages = [{"role": role, "content": f"{role} {n}"} for n, role in enumerate(roles)]
    site.add([{"rollscope": 1, "messages": messages, "reward": 1}])
    site.client.scan("run", "said", regex="assistant [35]")
    site.client.scan("run", "saw", regex="tool 4", within="tools")
    assert site.get(f"episodes/{site.values('id')[0]}")["column_details"] == {
        "said": {"explanation": "assistant 3", "turn": 1},
        "saw": {"explanation": "tool 4", "turn": 1},
    }


def test_columns_survive_an_archive_and_are_in_tables(site):
    site.add(records(8))
    ids = site.values("id")
    site.client.scan("run", "n", regex=r"is (\d+)")
    site.client.set_column("run", "judged", {ids[1]: ColumnValue("=SUM(1)", "why", 0)})
    for kind in ("archive", "parquet", "csv"):
        site.client.export("run", ExportQuery(format=kind), site.folder / kind)
    site.add_path(site.folder / "archive", "copy")
    copies = site.client.list_episodes("copy")
    assert [one.columns for one in copies] == site.values("columns")
    assert site.client.episode(copies[1].id).column_details["judged"].explanation == "why"
    assert site.client.column("copy", "n").scan == site.client.column("run", "n").scan
    assert pd.read_parquet(site.folder / "parquet")["columns.n"].sum() == 1 + 3 + 5 + 7
    assert pd.read_csv(site.folder / "csv")["columns.judged"][1] == "'=SUM(1)"


def test_a_guest_sees_columns_only_if_the_sharer_says_so(tmp_path):
    team = Team(tmp_path)
    team.client.set_column("run", "verdict", dict.fromkeys(team.ids, ColumnValue("hack", "secret")))
    episode, group = f"/api/v1/episodes/{team.ids[0]}", f"/api/v1/groups/{team.group_ids[0]}"
    plain = team.share(team.group_ids[0])[1]
    for path in (episode, group):
        assert "verdict" not in team.browser(plain).get(path).text
        assert (
            "hack"
            in team.browser(team.share(team.group_ids[0], with_columns=True)[1]).get(path).text
        )
    both = team.browser(f"{plain}.{team.share(team.ids[0], with_columns=True)[1]}")
    assert "secret" in both.get(episode).text
    assert "verdict" not in both.get(group).text + both.get(f"/api/v1/episodes/{team.ids[1]}").text
    team.client.close()
