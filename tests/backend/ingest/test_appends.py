"""A large file of lines is read from where the last import left it."""

import json

import pytest

from rollscope_backend.ingest import rows as ingest_rows
from rollscope_backend.ingest.dedup import appends
from tests.support.site import counts, numbered, rollout
from tests.support.verl_steps import step, steps


@pytest.fixture
def prepared(monkeypatch):
    """The lines of the records that are read."""
    found, prepare = [], ingest_rows.prepare
    monkeypatch.setattr(appends, "MIN_BYTES", 0)
    monkeypatch.setattr(ingest_rows, "prepare", lambda e, o: found.append(e.line) or prepare(e, o))
    return found


def custom(count):
    return [{"question": "q", "reply": f"a{n}", "score": n} for n in range(count)]


@pytest.mark.parametrize("rows", [numbered(9), steps([1, 2, 3], prompts=1, size=3), custom(9)])
def test_only_the_new_lines_are_read(site, prepared, rows):
    for size in (4, 6, 6, 9):
        done = site.add(rows[:size])
    assert (prepared, counts(done)) == (list(range(1, 10)), (3, 0, 6))
    assert [site.get(f"episodes/{one}")["line"] for one in site.values("id")] == prepared
    site.add(rows, run="at once")
    assert [one["size"] for one in site.groups()] == [
        one["size"] for one in site.get("runs/at once/groups")["groups"]
    ]


def test_new_records_that_equal_earlier_ones_all_stay(site, prepared):
    for size in (1, 2, 7, 8):
        site.add([rollout("same")] * size)
    assert (len(site.episodes()), len(prepared)) == (8, 8)
    assert counts(site.add([rollout("same")] * 8, "copy.jsonl")) == (0, 0, 8)


def test_a_half_written_line_waits_and_an_earlier_bad_line_is_still_reported(site, prepared):
    lines = [json.dumps(row) for row in numbered(4)]
    content = "\n".join([lines[0], "junk", *lines[1:]])
    path = site.folder / "a.jsonl"
    for end, bad in ((content.index("answer 2"), [2, 4]), (len(content), [2]), (len(content), [2])):
        path.write_text(content[:end])
        assert [one.line for one in site.add_path(path).report.problems] == bad
    path.write_text(f"{content}\n{json.dumps(rollout('last', 4))}\n")
    site.add_path(path)
    assert (prepared, site.values("reward")) == ([1, 3, 4, 5, 6], [0, 1, 2, 3, 4])


def test_an_edit_of_equal_length_or_other_options_make_it_read_everything(site, prepared):
    rows = step(1)
    site.add(rows[:8])
    site.add(rows[:12])
    rows[9]["score"] = 7
    assert site.add(rows).report.superseded == 1
    assert counts(site.add(rows, split="eval")) == (0, 16, 0)


def test_undoing_an_earlier_append_keeps_the_later_one_whole(site, prepared):
    jobs = [site.add(numbered(size)) for size in (3, 5, 7)]
    assert [site.undo(job.id)["removed"] for job in jobs[:2]] == [0, 0]
    assert counts(site.add(numbered(8))) == (1, 0, 7)
    assert prepared == list(range(1, 9))
