import json

import pytest

from rollscope.reading import Problem, Record
from rollscope_backend.readers.io import json_splitter

ROWS = [{"n": n, "text": 'a "}" \\ ] ' * 30, "steps": [{"n": -1}, {"n": -2}]} for n in range(5)]
LAYOUTS = {
    "lines": lambda rows: "\n".join(map(json.dumps, rows)),
    "compact array": json.dumps,
    "array of lines": lambda rows: "[\n" + ",\n".join(map(json.dumps, rows)) + "\n]",
    "indented array": lambda rows: json.dumps(rows, indent=2),
    "indented objects": lambda rows: "".join(json.dumps(row, indent=4) for row in rows),
}


@pytest.fixture(params=[1, 37, 1 << 20], autouse=True)
def chunk_size(request, monkeypatch):
    monkeypatch.setattr(json_splitter, "_CHUNK", request.param)


@pytest.fixture(params=[(2000, 1 << 16), (1, 11), (1, 1 << 16)], autouse=True)
def stretch_size(request, monkeypatch):
    """A record with many brackets is scanned another way, which must find the same ends."""
    monkeypatch.setattr(json_splitter, "_MANY_BRACKETS", request.param[0])
    monkeypatch.setattr(json_splitter, "_STRETCH", request.param[1])


@pytest.fixture
def split(file_of):
    def records_and_problems(text, **limits):
        items = list(file_of(text.encode(), **limits).records())
        records = [item.fields for item in items if isinstance(item, Record)]
        return records, [item for item in items if isinstance(item, Problem)]

    return records_and_problems


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_records(split, layout):
    assert split(LAYOUTS[layout](ROWS)) == (ROWS, [])


def test_a_record_knows_the_line_that_it_starts_on(file_of):
    text = json.dumps([{"a": 1}, {"a": 2}], indent=1)
    assert [record.line for record in file_of(text.encode()).records()] == [2, 5]


@pytest.mark.parametrize("layout", [name for name in LAYOUTS if name != "compact array"])
@pytest.mark.parametrize("damage", ['"n": oops', '"n": "open', '"n": {"m": 2', '"n": [[2'])
def test_a_broken_record_costs_only_itself(split, layout, damage):
    text = LAYOUTS[layout](ROWS).replace('"n": 2', damage)
    records, problems = split(text)
    assert records == ROWS[:2] + ROWS[3:]
    assert len(problems) == 1
    assert problems[0].line > text[: text.index(damage)].count("\n")


def test_objects_appended_after_a_crash_are_kept(split):
    written = LAYOUTS["indented objects"]
    records, problems = split(written(ROWS[:2])[:-150] + written(ROWS[2:]))
    assert (records, len(problems)) == (ROWS[:1] + ROWS[2:], 1)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_cut_off_record_is_one_problem_and_its_inner_objects_are_not_records(split, layout):
    text = LAYOUTS[layout](ROWS)
    records, [problem] = split(text[: text.rindex("-2")])
    assert records == ROWS[:4]
    assert "cut off" in problem.cause


def test_an_array_cut_between_records_says_so(split):
    records, [problem] = split(json.dumps(ROWS)[:-1])
    assert records == ROWS
    assert "never closed" in problem.cause


def test_a_stray_value_in_an_array_costs_only_itself(split):
    records, problems = split(json.dumps([ROWS[0], None, "a, b", [1], ROWS[1]]))
    assert (records, len(problems)) == (ROWS[:2], 3)


def test_a_line_past_the_limit_is_refused_by_name_and_its_neighbours_kept(split):
    text = LAYOUTS["lines"]([ROWS[0], {"text": "x" * 5000}, ROWS[1]])
    records, [problem] = split(text, max_record_mb=0.001)
    assert (records, problem.line) == (ROWS[:2], 2)
    assert "ROLLSCOPE_MAX_RECORD_MB" in problem.cause


def test_an_endless_record_in_an_array_is_refused_by_name(split):
    records, [problem] = split('[{"a": 1}, {"text": "' + "x" * 50_000, max_record_mb=0.001)
    assert records == [{"a": 1}]
    assert "ROLLSCOPE_MAX_RECORD_MB" in problem.cause


@pytest.mark.parametrize("depth", [201, 100_000])
def test_deep_nesting_is_refused_by_name(split, depth):
    _, [problem] = split('{"a":' * depth + "1" + "}" * depth)
    assert "ROLLSCOPE_MAX_NESTING" in problem.cause


def test_what_pythons_json_writes_survives(split):
    rows = [{"big": 10**30, "inf": float("-inf"), "text": "\0\ud800"}]
    assert split(LAYOUTS["lines"](rows)) == (rows, [])
