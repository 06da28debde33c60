"""Small inputs that expand, under small limits. tests/faults has them at full size."""

import gzip
import json
import tracemalloc

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

from rollscope import wire
from rollscope_backend.readers.io import json_memory
from rollscope_backend.readers.io.arrow_sizes import row_sizes
from rollscope_backend.settings import MB, Settings
from tests.support.readers import read


def row(response, **fields):
    return json.dumps({"prompt": "p", "response": response, "reward": 1} | fields)


def outcome(path, **limits):
    """The line of each episode, and of each problem with the setting that it names."""
    found = read(path, Settings(**limits))
    named = [(one.line, one.cause.split("ROLLSCOPE_")[1].split()[0]) for one in found.problems]
    return [entry.line for entry in found.entries], named


@pytest.mark.parametrize("item", [[1], {}, "ab", [[[]]]], ids=str)
@pytest.mark.parametrize("form", ["{}\n{}\n{}\n", "[{},\n{},\n{}]"], ids=["lines", "array"])
def test_record_of_many_small_values_costs_only_itself(tmp_path, form, item):
    path = tmp_path / "a.json"
    path.write_text(form.format(row("a"), row("b", extra=[item] * 30_000), row("c")))
    assert outcome(path, max_record_memory_mb=1) == ([1, 3], [(2, "MAX_RECORD_MEMORY_MB")])
    assert outcome(path) == ([1, 2, 3], [])


def test_csv_cell_of_many_small_lists_costs_only_its_row(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text(f'prompt,response,reward,x\np,a,1,\np,b,1,"{[[1]] * 300_000}"\np,c,1,\n')
    assert outcome(path, max_record_memory_mb=5) == ([2, 4], [(3, "MAX_RECORD_MEMORY_MB")])


def test_json_inside_a_string_is_not_parsed_past_the_limit(monkeypatch):
    monkeypatch.setenv("ROLLSCOPE_MAX_RECORD_MEMORY_MB", "5")
    with pytest.raises(ValueError, match="too much memory"):
        json_memory.parse_embedded(str([[1]] * 300_000))


@pytest.mark.parametrize("chunk", [1001, 1 << 18])
@pytest.mark.parametrize(
    "value",
    [
        "QUJD" * 100_000,
        '[{\\"[[,' * 50_000,
        list(range(1000, 30_000)),
        [1] * 100_000,
        [-0.123456] * 30_000,
        [[-0.5, 1234, None]] * 10_000,
        [{"token": "the", "logprob": -0.5, "bytes": [116, 104, 101]}] * 5_000,
    ],
    ids=["base64", "code", "token ids", "mask", "log-probs", "triples", "top log-probs"],
)
def test_estimate_is_near_the_memory_that_python_takes(monkeypatch, value, chunk):
    monkeypatch.setattr(json_memory, "_CHUNK", chunk)
    raw = json.dumps({"a": value}).encode()
    tracemalloc.start()
    parsed = wire.parse(raw)
    taken = tracemalloc.get_traced_memory()[0] / MB
    tracemalloc.stop()
    assert parsed == {"a": value}
    assert json_memory.fits_in_memory(raw, Settings(max_record_memory_mb=1.6 * taken))
    assert not json_memory.fits_in_memory(raw, Settings(max_record_memory_mb=0.7 * taken))


BLANKS = {
    "lines": (f"{row('a')}\n", "\n", row("b")),
    "spaces": (f"{row('a')}\r\n", " \t\r\n", row("b")),
    "array": (f"[{row('a')},\n", "\n", f"{row('b')}]"),
    "table": ("prompt,response,reward\np,a,1\n", " \n", "p,b,1\n"),
    "empty cells": ("prompt,response,reward\r\np,a,1\r\n", ",,\r\n", "p,b,1\r\n"),
    "table with CR": ("prompt,response,reward\rp,a,1\r", "\r", "p,b,1\r"),
}


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
@pytest.mark.parametrize("form", BLANKS)
def test_blank_lines_are_counted_exactly_and_limited(tmp_path, form, pack):
    start, blank, end = BLANKS[form]
    path, first = tmp_path / "a", len(start.splitlines())
    path.write_bytes(pack((start + blank * 400_000 + end).encode()))
    assert outcome(path) == ([first, first + 400_001], [])
    for limit in ["max_blank_mb", "max_expansion_mb"][: 1 if pack is bytes else 2]:
        lines, [(line, setting)] = outcome(path, **{limit: 0.2})
        assert (lines, setting) == ([first], limit.upper())
        assert first <= line <= first + 400_000


def test_blank_lines_in_a_quoted_cell_are_kept_and_an_open_quote_costs_one_row(tmp_path):
    path, gap = tmp_path / "a.csv", " \n" * 100
    path.write_text(f'prompt,response,reward\np,"a\n{gap}b",1\np,"open\n{gap}p,c,1\n')
    found = read(path)
    assert found.episodes[0].messages[-1].parts[0].text == f"a\n{gap}b"
    assert [one.line for one in (*found.entries, *found.problems)] == [2, 205, 104]


def test_file_that_starts_with_many_blank_lines_is_not_called_empty(site, tmp_path):
    path = tmp_path / "a.jsonl"
    path.write_text("\n" * 100_000 + row("a"))
    (problem,) = site.add_path(path).report.problems
    assert (problem.line, "blank lines" in problem.cause) == (100_001, True)


def repeated(indices, size):
    return pa.DictionaryArray.from_arrays(pa.array(indices, pa.int32()), ["short", "x" * size])


def write_table(path, extra, **options):
    count = len(extra)
    columns = {"prompt": ["p"] * count, "response": ["r"] * count, "reward": [1.0] * count}
    table = pa.table(columns | {"extra": extra})
    parquet.write_table(table, path, compression="zstd", store_schema=False, **options)
    return path


@pytest.mark.parametrize("size", [10_000, 2 * MB])
@pytest.mark.parametrize("rows_per_group", [None, 100])
def test_parquet_past_the_expansion_limit_keeps_its_small_rows(tmp_path, size, rows_per_group):
    extra = repeated([0, *[1] * 300, 0], size)
    path = write_table(tmp_path / "a.parquet", extra, row_group_size=rows_per_group)
    assert outcome(path, max_expansion_mb=2) == ([1, 302], [(2, "MAX_EXPANSION_MB")])


def test_parquet_within_the_expansion_limit_is_read_whole(tmp_path):
    path = write_table(tmp_path / "a.parquet", repeated([1, *[0] * 99], 1_500_000))
    assert outcome(path, max_expansion_mb=2) == (list(range(1, 101)), [])


def test_parquet_with_no_row_to_keep_is_a_problem_and_not_an_unknown_file(open_site, tmp_path):
    path = write_table(tmp_path / "a.parquet", pa.nulls(100_000))
    (problem,) = open_site(max_expansion_mb=1).add_path(path).report.problems
    assert (problem.file.endswith("a.parquet"), problem.line) == (True, 1)
    assert "ROLLSCOPE_MAX_EXPANSION_MB" in problem.cause


def test_parquet_list_that_repeats_a_long_text_costs_only_its_row(tmp_path):
    extra = pa.ListArray.from_arrays([0, 0, 3000, 3001], repeated([*[1] * 3000, 0], MB))
    path = write_table(tmp_path / "a.parquet", extra)
    assert outcome(path) == ([1, 3], [(2, "MAX_RECORD_MB")])


def test_parquet_run_of_values_costs_its_row_or_at_most_its_row_group(tmp_path):
    extra = pa.ListArray.from_arrays([0, 1, 500_001, 500_002], np.zeros(500_002, np.int8))
    path = write_table(tmp_path / "a.parquet", extra, row_group_size=2)
    assert outcome(path, max_record_memory_mb=18) == ([1, 3], [(2, "MAX_RECORD_MEMORY_MB")])
    assert outcome(path, max_record_memory_mb=5) == ([3], [(1, "MAX_RECORD_MEMORY_MB")])


@pytest.mark.parametrize("limit", ["max_document_mb", "max_expansion_mb"])
def test_minari_table_is_measured_before_it_is_read(tmp_path, limit):
    (tmp_path / "0").mkdir()
    table = pa.table({"observations": repeated([1] * 100, 100_000), "rewards": [0.0] * 100})
    parquet.write_table(table, tmp_path / "0" / "part-0.parquet", store_schema=False)
    metadata = {"total_episodes": 1, "data_format": "parquet", "minari_version": "0.5.4"}
    (tmp_path / "metadata.json").write_text(json.dumps(metadata))
    assert outcome(tmp_path, **{limit: 5}) == ([], [(None, limit.upper())])


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (["ab", None, "cde"], pa.string_view()),
        (["ab", None, "cde"], pa.dictionary(pa.int8(), pa.large_string())),
        ([["a", "b"], None, ["cde"]], pa.large_list(pa.string())),
        ([["a", "b"], None, ["cde"]], pa.list_view(pa.string())),
        ([["ab"], [None], ["cde"]], pa.list_(pa.string(), 1)),
        ([[("a", "b")], [], [("c", "de")]], pa.map_(pa.string(), pa.string())),
        ([{"a": "ab", "n": None}, None, {"a": "cde"}], None),
    ],
    ids=str,
)
def test_text_of_each_row_is_measured_in_every_arrow_layout(values, kind):
    batch = pa.record_batch({"a": pa.array(values, kind), "b": [True] * 3})
    assert row_sizes(batch).text.tolist() == [2, 0, 3]
    assert row_sizes(batch.slice(1)).text.tolist() == [0, 3]
