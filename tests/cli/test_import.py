import shutil
from pathlib import Path

import pytest

from rollscope_cli.run_names import name_for, names_for

SAMPLES = Path(__file__).parents[1] / "samples"
GOOD = {"prompt": "2 + 2?", "response": "4", "reward": 1}


def test_a_clean_import_exits_0_and_keeps_its_report_off_standard_output(rollscope, sums):
    done = rollscope("import", sums)
    assert (done.status, done.out) == (0, "")
    assert 'Run "sums": 6 new, 0 already there.' in done.err


def test_a_repeat_adds_nothing_and_offers_no_undo(rollscope, sums):
    rollscope("import", sums)
    again = rollscope("import", sums.parent, "--json")
    (report,) = (row["report"] for row in again.rows)
    assert (again.status, report["new"], report["existing"]) == (0, 0, 6)
    assert "undo" not in again.err


def test_a_bad_record_is_named_by_line_and_the_rest_are_kept(rollscope, write):
    done = rollscope("import", write("exp/1.jsonl", GOOD, '{"prompt": oops}', GOOD))
    assert done.status == 1
    assert "exp/1.jsonl line 2: not valid JSON" in done.err
    assert len(rollscope("episodes", "--run", "exp", "--json").rows) == 2


def test_other_files_in_a_folder_are_listed_as_skipped(rollscope, sums, write):
    write("sums/notes.txt", "lr 3e-6 diverged")
    done = rollscope("import", sums.parent)
    assert done.status == 0
    assert "Skipped sums/notes.txt" in done.err


def test_nothing_readable_exits_2_and_makes_no_run(rollscope, write, tmp_path):
    (tmp_path / "empty").mkdir()
    for path in (write("notes.txt", "hello"), tmp_path / "empty", tmp_path / "nowhere"):
        assert rollscope("import", path).status == 2
    assert rollscope("runs", "--json").rows == []


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_holds_the_same_episodes_as_its_folder(rollscope, sums, tmp_path, kind):
    archive = shutil.make_archive(tmp_path / "sums", kind, tmp_path, "sums")
    assert 'Run "sums": 6 new' in rollscope("import", archive).err
    assert 'Run "sums": 0 new, 6 already there' in rollscope("import", sums).err


def test_options_reach_the_reader(rollscope, write):
    records = [GOOD | {"reward": {"acc": acc, "score": 9}} for acc in (1, 0, 0, 0)]
    options = ("--group-size", 2, "--split", "eval", "--reward-key", "acc")
    rollscope("import", write("exp.jsonl", *records), *options)
    groups = rollscope("groups", "--run", "exp", "--json").rows
    assert sorted((one["split"], one["rewards"]) for one in groups) == [
        ("eval", [0, 0]),
        ("eval", [1, 0]),
    ]


def test_an_unknown_format_is_refused_with_the_known_ones(rollscope, sums):
    done = rollscope("import", sums, "--format", "vrl")
    assert done.status == 2
    assert "verl" in done.err


def test_adding_to_a_run_by_its_id_says_what_it_already_held(rollscope, sums, write):
    (first,) = rollscope("import", sums, "--json").rows
    done = rollscope("import", write("more.jsonl", GOOD), "--run", first["run_id"])
    assert "also holds 6 episodes" in done.err
    assert [(r["name"], r["episodes"]) for r in rollscope("runs", "--json").rows] == [("sums", 7)]


def test_undo_removes_only_what_that_import_brought(rollscope, sums, write):
    rollscope("import", sums)
    rollscope("import", write("more.jsonl", GOOD), "--run", "sums")
    latest = rollscope("imports", "--run", "sums", "--json").rows[0]
    assert rollscope("undo", latest["id"]).err == "Removed 1 episode.\n"
    assert rollscope("runs", "--json").rows[0]["episodes"] == 6
    assert "undone" in rollscope("imports").out
    assert rollscope("undo", latest["id"]).status == 2


@pytest.mark.parametrize(
    "sample",
    ["verl/legacy", "vime/single-turn", "negotiation/stdout_log", "openadapt/standalone_rollouts"],
)
def test_the_local_store_and_a_server_give_the_same_answers(local, server, sample, tmp_path):
    folder = shutil.copytree(SAMPLES / sample / "input", tmp_path / "input")
    (folder / "broken.jsonl").write_text('{"cut": ')
    (folder / "outside").symlink_to(SAMPLES / "README.md")
    (folder / "notes.txt").write_text("hello")

    def answers(*place):
        (done,) = local("import", folder, "--run", "r", "--json", *place).rows
        first = f"{done['run_id']}-0"
        commands = [
            ("episodes", "--run", "r", "--json"),
            ("episodes", "--run", "r", "--sort", "-reward", "--search", "e", "--where", "turns>0"),
            ("groups", "--run", "r", "--json"),
            ("show", first),
            ("show", first, "--json"),
            ("show", first, "--source"),
            ("estimator", "--run", "r"),
            ("runs",),
        ]
        results = [local(*command, *place) for command in commands]
        assert [result.status for result in results] == [0] * len(commands)
        return done["report"], [result.out.replace(done["run_id"], "RUN") for result in results]

    assert answers() == answers("--server", server)


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("qwen-grpo/rollout_data/12.jsonl", "qwen-grpo"),
        ("qwen-grpo/global_step_10/results.jsonl", "qwen-grpo"),
        ("v1.5-sweep.tar.gz", "v1.5-sweep"),
        ("seeds/2/train.jsonl", "seeds/2"),
        ("outputs/2025-03-01/12-00-05/1.jsonl", "outputs/2025-03-01/12-00-05"),
        ("two\nlines.jsonl", "two lines"),
    ],
)
def test_a_run_is_named_after_what_tells_it_from_others(write, path, name):
    assert name_for([write(path)]) == name


def test_experiments_in_folders_of_one_name_are_served_as_separate_runs(write):
    paths = [write(name) for name in ("a/exp/1.jsonl", "a/exp/2.jsonl", "b/exp/1.jsonl", "c.jsonl")]
    assert names_for(paths) == ["a/exp", "a/exp", "b/exp", "c"]
