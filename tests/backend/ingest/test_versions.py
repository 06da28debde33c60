"""Restarts, edits and copies of a file: what is superseded, and what stays."""

import gzip
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rollscope import ImportOptions, NewImport
from tests.support.site import counts, group, numbered, rollout
from tests.support.verl_steps import step, steps


def lines(rows):
    return [json.dumps(row) for row in rows]


def text(some):
    return "\n".join(some) + "\n"


def endings(rows):
    return sorted(row.get("output") or row["response"] for row in rows)


def sizes(site):
    return [one["size"] for one in site.groups()]


def test_steps_written_anew_supersede_the_old_ones_until_undone(site):
    for number in range(1, 6):
        site.write(step(number), f"{number}.jsonl")
    site.add_path(site.folder / "in")
    before = site.episodes()
    old = next(one for one in before if one["train_step"] == 4)
    site.note(old["id"])
    for number in (4, 5):
        site.write(step(number, "again"), f"{number}.jsonl")
    again = site.add_path(site.folder / "in")
    assert (counts(again), again.report.superseded) == ((32, 0, 48), 32)
    assert sizes(site) == [8] * 10
    assert sorted(site.values("ending")) == endings(steps([1, 2, 3]) + steps([4, 5], "again"))
    assert sorted(site.superseded()) == endings(steps([4, 5]))
    overview = site.get("runs/run/overview")
    assert (overview["total"]["episodes"], overview["superseded"]) == (80, 32)
    assert (overview["restarts"], site.get("runs/run")["episodes"]) == ([4], 80)
    assert site.episodes(search="first 4.") == []
    assert len(site.episodes(search="first 4.", where="superseded=true")) == 16
    assert site.http.get("runs/run/export?format=jsonl").text.count("\n") == 80
    opened = site.get(f"episodes/{old['id']}")
    assert (opened["superseded"], opened["group"], opened["advantage"]) == (True, None, None)
    assert (opened["siblings"], len(opened["notes"])) == ([], 1)

    assert counts(site.add_path(site.folder / "in")) == (0, 0, 80)
    site.undo(site.get("imports")[0]["id"])
    assert site.undo(again.id)["restored"] == 32
    assert site.episodes() == [one | {"tags": []} for one in before]
    assert site.superseded() == []


@pytest.mark.parametrize("continued_to", [41, 50, 55])
def test_a_log_that_is_cut_back_and_continued_loses_its_old_tail(site, continued_to):
    site.add(steps(range(1, 51), size=2), "log.jsonl")
    ids = site.values("id")
    assert site.add(steps(range(1, 40), size=2), "log.jsonl").report.superseded == 0
    rows = steps(range(1, 40), size=2) + steps(range(40, continued_to + 1), "again", size=2)
    assert site.add(rows, "log.jsonl").report.superseded == 11 * 4
    assert sorted(site.values("ending")) == endings(rows)
    assert site.values("id")[: 39 * 4] == ids[: 39 * 4]
    assert site.get("runs/run/overview")["restarts"] == [40]


def test_a_job_that_resumes_into_the_same_log_supersedes_the_steps_that_it_repeats(site):
    first = steps(range(1, 6))
    site.add(first, "log.jsonl")
    assert site.add(first + step(4, "again")[:2], "log.jsonl").report.superseded == 0
    assert site.add(first + step(4, "again"), "log.jsonl").report.superseded == 32
    site.add(first + steps([4, 5, 6], "again"), "log.jsonl")
    assert sorted(site.values("ending")) == endings(steps([1, 2, 3]) + steps([4, 5, 6], "again"))


@pytest.mark.parametrize(
    "rows",
    [
        steps([1, 2, 3]) + steps([1, 2, 3], "second seed"),
        steps([1, 2, 3]) + step(2, "slow worker") + step(4),
        steps([1, 2, 3, 4]) + step(3, "straggler")[:2] + step(4, "straggler")[:1],
    ],
    ids=["two seeds", "two workers", "stragglers"],
)
def test_steps_out_of_order_are_no_restart(site, rows):
    assert counts(site.add(rows)) == (len(rows), 0, 0)
    assert site.superseded() == []


@pytest.mark.parametrize("name", ["results.jsonl", "other.jsonl"])
@pytest.mark.parametrize("rows", [step(3, size=24), numbered(48)], ids=["steps", "no steps"])
def test_an_edited_upload_is_a_new_version(site, name, rows):
    whole = lines(rows)
    site.upload({"results.jsonl": text(whole)})
    ids = site.values("id")
    damaged = site.upload({name: text([*whole[:9], whole[9][:20], *whole[10:]])})
    assert (counts(damaged), damaged.report.problem_count) == ((0, 0, 47), 1)
    with_junk = site.upload({name: text([*whole[:20], "junk", *whole[20:]])})
    assert counts(with_junk) == (0, 0, 48)
    assert site.values("id") == ids

    field = "score" if "score" in rows[0] else "reward"
    corrected = site.upload({name: [*rows[:9], rows[9] | {field: 0.25}, *rows[10:]]})
    assert (counts(corrected), corrected.report.superseded) == ((1, 0, 47), 1)
    assert "1 by " + name in corrected.report.notes[0]
    assert site.superseded("id") == [ids[9]]
    assert (site.values("id")[:47], site.values("reward")[47]) == ([*ids[:9], *ids[10:]], 0.25)
    assert site.get("runs/run/overview")["restarts"] == []

    older = site.upload({name: rows})
    assert (older.report.superseded, site.superseded("id")) == (0, [ids[9]])
    assert "Older copies" in older.report.notes[0]
    site.upload({name: rows}, replace=True)
    assert site.values("id") == ids


@pytest.mark.parametrize("seed", range(6))
def test_edits_damage_and_appends_among_identical_records_keep_the_count(site, seed):
    rng = random.Random(seed)
    rows = [rollout(rng.choice("abcdef") if n % 3 else f"own {n}", 0) for n in range(30)]
    site.add(rows)
    edited, bad = rng.sample(range(29), 2)
    rows[edited] = rows[edited] | {"reward": 1}
    changed = lines([*rows, rollout("appended")])
    changed[bad] = changed[bad][:-9]
    (path := site.folder / "in/a.jsonl").write_text(text(changed))
    site.add_path(path)
    assert (len(site.episodes()), len(site.superseded())) == (31, 1)
    assert site.add([*rows, rollout("appended")]).report.new == 0
    assert sorted(site.values("ending")) == endings([*rows, rollout("appended")])


def test_a_shuffled_and_rescored_file_keeps_its_unchanged_episodes(site):
    rows = step(1)
    site.add(rows)
    rows[3]["score"] = 5
    random.Random(0).shuffle(rows)
    assert counts(site.add(rows)) == (1, 0, 15)
    assert (sizes(site), len(site.superseded())) == ([8, 8], 1)


def test_an_edited_parquet_file_keeps_its_unchanged_episodes(site):
    rows = [{"prompt": "q", "response": f"a{n}", "reward": float(n)} for n in range(6)]
    pq.write_table(pa.Table.from_pylist(rows), path := site.folder / "a.parquet")
    site.add_path(path)
    ids = site.values("id")
    rows[2]["reward"] = 9.0
    pq.write_table(pa.Table.from_pylist(rows), other := site.folder / "fixed.parquet")
    assert counts(site.add_path(other)) == (1, 0, 5)
    assert (site.superseded("id"), sizes(site)) == ([ids[2]], [6])


@pytest.mark.parametrize("rows", [steps([1, 2, 3]), numbered(48)], ids=["steps", "no steps"])
def test_excerpts_deleted_lines_and_a_rolling_window_supersede_nothing(site, rows):
    site.add(rows)
    for name, part in {"tail.jsonl": rows[-5:], "a.jsonl": rows[:7] + rows[8:]}.items():
        assert counts(site.add(part, name)) == (0, 0, len(part))
    more = step(4) if "step" in rows[0] else [rollout(f"more {n}") for n in range(16)]
    assert counts(site.add(rows[20:] + more)) == (16, 0, 28)
    assert (len(site.episodes()), site.superseded()) == (64, [])


def test_a_concatenation_of_stored_files_adds_nothing(site):
    parts = [site.add(step(number), f"{number}.jsonl") for number in (1, 2, 3)]
    ids = site.values("id")
    assert counts(site.add(steps([1, 2, 3]), "all.jsonl")) == (0, 0, 48)
    assert [site.undo(one.id)["removed"] for one in parts] == [0, 0, 0]
    assert counts(site.add(step(2), "2.jsonl")) == (0, 0, 16)
    assert site.values("id") == ids


@pytest.mark.parametrize("cut", [48, 44])
def test_a_rotated_log_supersedes_nothing_even_in_the_middle_of_a_group(site, cut):
    rows = steps(range(1, 7))
    site.write(rows[:40], "log.jsonl")
    site.add_path(site.folder / "in")
    site.write(rows[:cut], "log.jsonl.1")
    site.write(rows[cut:], "log.jsonl")
    site.add_path(site.folder / "in")
    assert (sizes(site), site.superseded()) == ([8] * 12, [])


def test_latest_overwritten_with_later_steps_keeps_all_and_with_an_earlier_one_restarts(site):
    jobs = [site.add(step(number), "latest.jsonl") for number in (1, 2, 3, 4)]
    assert (len(site.episodes()), site.superseded()) == (64, [])
    assert site.add(step(3, "again"), "latest.jsonl").report.superseded == 32
    site.undo(jobs[1].id)
    assert sorted(site.values("ending")) == endings(step(1) + step(3, "again"))


@pytest.mark.parametrize("labelled", [False, True])
def test_two_seeds_both_stay_and_their_groups_do_not_merge(site, labelled):
    for seed in ("seedA", "seedB"):
        for rank in (0, 1):
            rows = (
                group("g", [0, 1], response=f"{seed}{rank}")
                if labelled
                else step(3, f"{seed}{rank}", 1, 2)
            )
            done = site.add(rows, f"{seed}/rollouts/3_rank{rank}.jsonl")
    assert (sizes(site), site.superseded(), done.report.replaceable) == ([4, 4], [], 0)
    assert "same name and step" in done.report.notes[0]


def test_groups_inferred_from_prompts_do_not_span_files_of_different_names(site):
    site.add(step(3, "a"), "model-a.jsonl")
    site.add(step(3, "b"), "model-b.jsonl")
    assert sizes(site) == [8] * 4


def test_an_upload_with_no_shared_record_is_kept_beside_and_can_replace(site):
    site.upload({"3.jsonl": step(3)})
    second = site.upload({"3.jsonl": step(3, "again")})
    assert (second.report.replaceable, sizes(site)) == (1, [8] * 4)
    assert "Replace" in second.report.notes[0]
    for _ in range(2):
        report = site.client.replace_earlier(second.id).report
        assert (report.superseded, report.replaceable, report.notes) == (16, 0, [])
    assert sorted(site.values("ending")) == endings(step(3, "again"))
    site.undo(second.id)
    assert sorted(site.values("ending")) == endings(step(3))


def test_a_file_with_no_steps_and_no_shared_record_replaces_only_on_request(site):
    table = "prompt,response,reward\nq,{0}1,1\nq,{0}2,0\n"
    (path := site.folder / "results.csv").write_text(table.format("a"))
    site.add_path(path)
    path.write_text(table.format("b"))
    assert (site.add_path(path).report.replaceable, sizes(site)) == (1, [2, 2])
    replacing = site.add_path(path, replace=True)
    assert (replacing.report.superseded, site.values("ending")) == (2, ["b1", "b2"])
    site.undo(replacing.id)
    assert site.values("ending") == ["a1", "a2", "b1", "b2"]


def test_identical_one_episode_files_are_samples_and_longer_ones_copies(site):
    files = {
        f"r{n}.jsonl": [rollout("right", 1) if n < 6 else rollout(f"no {n}")] for n in range(8)
    }
    for name, rows in files.items():
        site.write(rows, name)
    first = site.add_path(site.folder / "in")
    assert (first.report.new, site.get("runs/run")["mean_reward"]) == (8, 0.75)
    assert "separate samples: in/r1.jsonl (like in/r0.jsonl)" in first.report.notes[0]
    assert counts(site.add_path(site.folder / "in")) == (0, 0, 8)
    assert counts(site.upload({f"elsewhere/x{name}": rows for name, rows in files.items()})) == (
        0,
        0,
        8,
    )
    site.write(files["r0.jsonl"], "a-ninth.jsonl")
    assert counts(site.add_path(site.folder / "in")) == (1, 0, 8)

    longer = site.upload({"a.jsonl": numbered(2), "b.jsonl": numbered(2)})
    assert counts(longer) == (2, 0, 2)
    assert "Copies, whose episodes count once: b.jsonl (of a.jsonl)" in longer.report.notes[0]


def test_a_file_beside_its_compressed_copy_is_one_sample(site):
    path = site.write([rollout()], "r.jsonl")
    path.with_suffix(".jsonl.gz").write_bytes(gzip.compress(path.read_bytes()))
    assert counts(site.add_path(path.parent)) == (1, 0, 1)


@pytest.mark.parametrize("inner_first", [False, True])
def test_a_folder_and_its_subfolder_are_the_same_files(site, inner_first):
    path = site.write(numbered(4), "lora_rank16/step_7/rollouts/a.jsonl")
    for folder in [path.parents[2], path.parent][:: -1 if inner_first else 1]:
        site.add_path(folder)
    assert site.upload({"a.jsonl": numbered(4)}).report.new == 0
    assert site.values("train_step") == [7] * 4


def test_a_copy_after_the_undo_of_a_variant_adds_nothing(site):
    rows = lines(numbered(6))
    site.upload({"a.jsonl": text([rows[0][:9], *rows[1:]])})
    site.undo(site.upload({"a.jsonl": text([*rows[:2], "junk", *rows[2:]])}).id)
    assert counts(site.upload({"copy.jsonl": text([rows[0][:9], *rows[1:]])})) == (0, 0, 5)
    assert site.values("reward") == [1, 2, 3, 4, 5]


def test_an_export_imported_into_its_own_run_adds_nothing(site):
    site.add(step(1))
    site.note(site.values("id")[0])
    before = site.episodes()
    (path := site.folder / "run.zip").write_bytes(
        site.http.get("runs/run/export?format=archive").content
    )
    done = site.add_path(path)
    assert (counts(done), site.episodes()) == ((0, 0, 16), before)
    assert site.get("runs/run/notes")["total"] == 1
    assert site.undo(done.id)["removed"] == 0


def test_the_forecast_counts_what_the_import_then_changes(site):
    site.write(steps([1, 2]), "log.jsonl")
    site.write(numbered(4), "plain.jsonl")
    site.add_path(site.folder / "in")
    site.write(step(1) + step(2, "again", size=3), "log.jsonl")
    said = []

    def announce(forecast):
        said.append((forecast.updated, forecast.superseded, len(site.episodes()), str(forecast)))

    request = NewImport("run", options=ImportOptions(split="eval"))
    done = site.client.import_paths(site.folder / "in/plain.jsonl", request, announce=announce)
    assert (said[0][:3], done.report.updated) == ((4, 0, 36), 4)
    done = site.client.import_paths(site.folder / "in", NewImport("run"), announce=announce)
    assert (said[1][:3], done.report.superseded, done.report.updated) == ((0, 16, 36), 16, 0)
    assert said[1][3].startswith("This import supersedes 16 stored episodes.")


def test_a_preview_names_the_run_that_holds_the_file(site):
    site.add(step(1), "1.jsonl", run="mine")
    site.add(step(1, "other"), "1.jsonl", run="theirs")
    edited = [step(1)[0] | {"score": 9}, *step(1)[1:]]
    for rows, holders in ((step(1), ["mine"]), (edited, ["mine"]), (step(1, "third"), [])):
        path = f"imports/{site.stage({'1.jsonl': rows})}/preview?run=new"
        assert site.call("POST", path, json={})["forecast"]["held_by"] == holders


def test_a_preview_names_the_run_that_read_the_file_with_a_map(site):
    rows = [{"said": f"a{n}", "pts": n} for n in range(3)]
    site.add(rows, run="mine", map={"response": "said", "reward": "pts"})
    path = f"imports/{site.stage({'a.jsonl': rows})}/preview"
    assert site.call("POST", f"{path}?run=new", json={})["forecast"]["held_by"] == ["mine"]
    report = site.call("POST", f"{path}?run=mine", json={})["report"]
    assert (report["new"], report["remembered"]["map"]["reward"]) == (3, "pts")


@pytest.mark.parametrize(
    ("label", "name"),
    [("5f0c7a1e-93b2-4d68-8a41-0c9e7d2b6f13", "3.jsonl"), ("task-1", "results.jsonl")],
    ids=["a UUID", "no step"],
)
def test_some_labels_span_files_of_one_name(site, label, name):
    for folder in ("a", "b"):
        site.add(group(label, [0, 1], response=folder), f"{folder}/{name}")
    assert sizes(site) == [4]


def short_answers(wrong):
    """Twenty answers, of which the first fourteen are the same in every file."""
    return [
        {"prompt": f"q{n}", "completion": "B" if n < 14 else wrong, "reward": 1} for n in range(20)
    ]


def test_an_excerpt_that_ends_in_an_edit_supersedes_only_that_record(site):
    rows = steps(range(1, 21), size=4)
    site.add(rows, "log.jsonl")
    excerpt = [*rows[:9], rows[9] | {"score": 0.5}]
    assert site.add(excerpt, "sample.jsonl").report.superseded == 1
    assert (len(site.episodes()), site.superseded()) == (160, [rows[9]["output"]])


def test_a_short_upload_that_ends_in_a_new_step_supersedes_the_old_tail(site):
    site.upload({"log.jsonl": steps(range(1, 21), size=4)})
    rows = steps([1, 2, 3], size=4) + step(4, "again", size=4)
    site.upload({"log.jsonl": rows})
    assert sorted(site.values("ending")) == endings(rows)


@pytest.mark.parametrize(
    "names",
    [
        ("seed0/results.jsonl", "seed1/results.jsonl"),
        ("modelA.jsonl", "modelB.jsonl"),
        ("ckpt-100/out.jsonl", "ckpt-200/out.jsonl"),
        ("3_gpu0.jsonl", "3_gpu1.jsonl"),
        ("step_1/temp0.0.jsonl", "step_2/temp0.0.jsonl"),
        ("train/template.jsonl", "eval/template.jsonl"),
        ("step_1/out_new.jsonl", "step_2/out_new.jsonl"),
    ],
)
def test_files_of_different_seeds_or_steps_both_stay_though_most_answers_agree(site, names):
    for name, wrong in zip(names, "CD", strict=True):
        site.write(short_answers(wrong), name)
    assert counts(site.add_path(site.folder / "in")) == (40, 0, 0)
    assert counts(site.add_path(site.folder / "in")) == (0, 0, 40)
    assert site.superseded() == []


@pytest.mark.parametrize("together", [True, False])
def test_a_backup_never_supersedes_the_log_that_it_was_made_of(site, together):
    rows = steps([1, 2, 3, 4]) + steps([5, 6, 7], "again")
    site.write(rows, "log.jsonl")
    if not together:
        site.add_path(site.folder / "in")
    site.write(steps(range(1, 7)), "log_old.jsonl")
    site.add_path(site.folder / "in")
    assert sorted(site.values("ending")) == endings(rows)
    rows += step(8, "again")
    site.add(rows, "log.jsonl")
    assert sorted(site.values("ending")) == endings(rows)


def test_a_renamed_folder_whose_name_held_a_rank_adds_nothing(site):
    site.write(step(1), "lora_rank16/rollouts/1.jsonl")
    site.add_path(site.folder / "in" / "lora_rank16")
    moved = (site.folder / "in" / "lora_rank16").rename(site.folder / "in" / "best")
    assert counts(site.add_path(moved)) == (0, 0, 16)


def test_a_concatenation_of_ranks_adds_nothing(site):
    site.write(step(3, "a"), "ranks/3_rank0.jsonl")
    site.write(step(3, "b"), "ranks/3_rank1.jsonl")
    site.add_path(site.folder / "in" / "ranks")
    assert counts(site.add(step(3, "a") + step(3, "b"), "3.jsonl")) == (0, 0, 32)
    assert (len(site.episodes()), site.superseded()) == (32, [])


@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_a_table_exported_from_a_run_adds_nothing_to_it(site, kind):
    site.add(steps([1, 2]))
    before, path = site.episodes(), site.folder / f"export.{kind}"
    path.write_bytes(site.http.get(f"runs/run/export?format={kind}").content)
    assert counts(site.add_path(path)) == (0, 0, 32)
    assert site.episodes() == before
    assert counts(site.add_path(path, "other")) == (32, 0, 0)


def test_undo_names_the_later_import_that_inherited_its_wrong_map(site):
    rows = [{"prompt": "q", "response": f"a{n}", "good": n % 2, "bad": 50} for n in range(6)]
    site.add(rows[:4], map={"reward": "good"})
    wrong = site.add(rows[:4], map={"reward": "bad"})
    later = site.add(rows)
    assert site.undo(wrong.id)["outlived_by"] == later.id
    assert site.undo(later.id)["outlived_by"] is None
    assert site.values("reward") == [0, 1, 0, 1]


def test_a_log_that_is_restored_after_a_false_start_goes_on(site):
    site.add(steps([1, 2, 3]), "log.jsonl")
    site.add(step(1, "false start"), "log.jsonl")
    for last in (5, 6):
        site.add(rows := steps(range(1, last + 1)), "log.jsonl")
        assert sorted(site.values("ending")) == endings(rows)


def test_replace_on_one_corrected_seed_leaves_the_other_seed(site):
    site.add(step(3, "a"), "a/3.jsonl")
    site.add(rows := step(3, "b"), "b/3.jsonl")
    rows[0]["score"] = 0.5
    site.add(rows, "b/3.jsonl", replace=True)
    assert (len(site.episodes()), site.superseded()) == (32, ["b 3.0.0"])


@pytest.mark.parametrize(
    "files",
    [
        {"qwen2.5-7b.jsonl": step(3, "a"), "qwen2.5-3b.jsonl": step(3, "b")},
        {"lr0.001.jsonl": step(3, "a"), "lr0.003.jsonl": step(3, "b")},
        {"a/log.jsonl": steps([1, 2], "a"), "b/log.jsonl": steps([0, 1, 2], "b")},
        {
            "a/3_rank0.jsonl": step(3, "a"),
            "b/3_rank0.jsonl": step(3, "b")[::2],
            "b/3_rank1.jsonl": step(3, "b")[1::2],
        },
    ],
    ids=["models", "rates", "first steps", "ranks"],
)
def test_inferred_groups_span_only_the_shards_of_one_job(site, files):
    for name, rows in files.items():
        site.add(rows, name)
    assert sizes(site) == [8] * (sum(map(len, files.values())) // 8)


def test_a_restart_is_found_after_the_log_has_begun_twice(site):
    site.add(steps([1, 2]) + steps(range(1, 7), "second") + steps([5, 6, 7], "third"), "log.jsonl")
    assert sorted(site.superseded()) == endings(steps([5, 6], "second"))


def test_batches_with_no_steps_that_repeat_one_record_all_stay(site):
    for number in (1, 2, 3):
        rows = [{"input": "q", "output": f"{number}.{n}", "score": 0} for n in range(8)]
        site.add([rows[0] | {"output": "I give up"}, *rows[1:]], "latest.jsonl")
    assert (len(site.episodes()), site.superseded()) == (24, [])


def test_an_excerpt_leaves_groups_by_position_alone(site):
    rows = [{"prompt": f"q{n // 4}", "response": f"a{n}", "reward": n % 2} for n in range(16)]
    site.add(rows, group_size=4)
    assert counts(site.add(rows[2:8], "excerpt.jsonl")) == (0, 0, 6)
    assert sizes(site) == [4] * 4


def test_a_torn_line_that_swallows_the_next_costs_neither_beside_an_edit(site):
    site.add(rows := steps([1, 2]))
    rows[5]["score"] = 0.5
    torn = lines(rows)
    torn[9:11] = [torn[9][:20] + torn[10]]
    (path := site.folder / "in" / "a.jsonl").write_text(text(torn))
    site.add_path(path)
    assert (len(site.episodes()), site.superseded()) == (32, [rows[5]["output"]])


@pytest.mark.parametrize("is_whole_first", [True, False])
def test_a_bad_line_within_an_episode_leaves_no_trace_once_repaired(site, is_whole_first):
    whole = [
        {
            "obs": [episode, turn],
            "next_obs": [episode, turn + 1],
            "actions": [0.5],
            "rewards": 1,
            "dones": int(turn == 4),
            "truncations": 0,
        }
        for episode in range(3)
        for turn in range(5)
    ]
    if is_whole_first:
        site.add(whole)
    damaged = lines(whole)
    damaged[2] = "{bad"
    (path := site.write(whole)).write_text(text(damaged))
    site.add_path(path)
    if is_whole_first:
        assert site.values("reward") == [5, 5, 5]
    site.add(whole)
    assert site.values("reward") == [5, 5, 5]
