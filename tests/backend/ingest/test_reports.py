import math
import zipfile

from rollscope.reading import Problem
from tests.support.readers import SAMPLES
from tests.support.site import counts, group, numbered, rollout


def test_report_names_format_grouping_bad_records_and_skipped_files(site):
    path = site.write([*group("g", [0, 1]), rollout(train_step="soon"), rollout(group="g")])
    path.write_text(path.read_text() + '{"cut\n')
    (path.parent / "notes.txt").write_text("hello")
    for expected in (3, 0, 0), (0, 0, 3):
        job = site.add_path(path.parent)
        assert (job.status, counts(job), job.report.problem_count) == ("done", expected, 2)
        (found,) = job.report.formats
        assert (found.name, found.files, found.episodes) == ("rollscope", 1, 3)
        assert found.grouping == ["by `group`, within each step"]
        wrong, cut = job.report.problems
        assert (wrong.file, wrong.line) == ("in/a.jsonl", 3)
        assert "train_step" in wrong.cause
        assert cut == Problem("the JSON record is cut off before its end", 5, "in/a.jsonl")
        assert [one.file for one in job.report.skipped] == ["in/notes.txt"]
        assert job.report.bytes_read == job.report.bytes_total == path.stat().st_size
    assert len(site.episodes()) == 3


def test_import_that_reads_nothing_fails_and_makes_no_run(site):
    for rows in [{"id": 1, "pts": 2}], [rollout(train_step="soon")]:
        job = site.add(rows)
        assert (job.status, job.run_id) == ("failed", None)
        assert job.report.error == "No episodes could be read."
        assert job.report.found_nothing
    assert site.get("runs") == []


def test_unusable_rewards_count_as_unscored_and_are_flagged(site):
    job = site.add(group("g", [math.nan, math.inf, -math.inf, 1e200, None, 1, 3]))
    assert "unscored" in job.report.notes[0]
    assert site.values("invalid_reward") == ["nan", "inf", "-inf", "too_large", None, None, None]
    assert site.get("runs/run")["mean_reward"] == 2


def test_forced_format_explains_why_a_file_does_not_fit(site):
    folder = site.write(numbered(1), "json/a.jsonl").parent
    (folder / "README").write_text("hello")
    report = site.add_path(folder, format="verl").report
    assert [(one.file, one.line) for one in report.problems] == [("json/a.jsonl", 1)]
    assert [one.file for one in report.skipped] == ["json/README"]

    (problem,) = site.add_path(folder / "README", format="verl").report.problems
    assert "not valid JSON" in problem.cause

    with zipfile.ZipFile(weights := folder / "weights.pt", "w") as archive:
        archive.writestr("weights/data.pkl", b"\x80\x02}.")
    (problem,) = site.add_path(weights, format="slime").report.problems
    assert "no list of `samples`" in problem.cause
    (problem,) = site.add_path(weights, format="verl").report.problems
    assert "binary file" in problem.cause


def test_file_that_the_forced_format_keeps_out_is_named_for_what_it_is(site):
    case = "vime/single-turn/input/rollout_data/3.pt"
    (skipped,) = site.add_path(SAMPLES / case, format="verl").report.skipped
    assert skipped.reason.startswith("its format is slime")
