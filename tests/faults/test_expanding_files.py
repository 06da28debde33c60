"""Files that would take gigabytes, imported under the default limits and a cap on memory."""

import gzip
import json
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

from tests.support.server import ROLLSCOPE, environment

GOOD = [json.dumps({"prompt": "p", "response": text, "reward": 1}) for text in "ab"]
# A child's peak starts from its parent's size, so a small process stands between.
MEASURE = """
import resource, subprocess, sys
resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30))
subprocess.run(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1000)
"""

pytestmark = pytest.mark.skipif(
    sys.platform != "linux", reason="The cap and the units are Linux's."
)


def imported(path, peak_mb=800, **limits):
    command = [sys.executable, "-c", MEASURE, ROLLSCOPE, "import", path, "--run", "run"]
    settings = environment(path.with_name("data"), **limits)
    done = subprocess.run(command, env=settings, capture_output=True, text=True)
    path.unlink()
    assert int(done.stdout.split()[-1]) < peak_mb, done.stderr
    return done.stdout + done.stderr


def write_table(path, extra, **options):
    count = len(extra)
    columns = {"prompt": ["p"] * count, "response": ["r"] * count, "reward": [1.0] * count}
    table = pa.table(columns | {"extra": extra})
    parquet.write_table(table, path, compression="zstd", store_schema=False, **options)
    return path


@pytest.mark.parametrize(
    ("form", "place", "result"),
    [
        ("{}\n{}\n{}\n", "line 2", "2 new"),
        ("[{},\n{},\n{}]", "line 2", "2 new"),
        ('{{\n "rollouts": [{},\n{},\n{}]\n}}', "line 1", "No episodes"),
    ],
    ids=["lines", "array", "document"],
)
def test_record_of_small_lists(tmp_path, form, place, result):
    path = tmp_path / "a.json"
    path.write_text(form.format(GOOD[0], '{"x":[' + "[1]," * 60_000_000 + "[]]}", GOOD[1]))
    output = imported(path)
    assert f"a.json {place}: the record has so many values" in output
    assert "ROLLSCOPE_MAX_RECORD_MEMORY_MB" in output
    assert result in output


def test_record_of_token_ids_near_the_size_limit_is_imported(tmp_path):
    path = tmp_path / "a.jsonl"
    path.write_text(GOOD[0][:-1] + ', "ids": [' + "151643, " * 30_000_000 + "1]}\n")
    assert "1 new, 0 already there." in imported(path, peak_mb=3200)


@pytest.mark.parametrize("start", [GOOD[0], "prompt,response,reward\np,a,1"], ids=["jsonl", "csv"])
def test_gzip_of_blank_lines(tmp_path, start):
    path = tmp_path / "a.gz"
    path.write_bytes(gzip.compress(start.encode()) + gzip.compress(b"\n" * 10**7) * 2000)
    output = imported(path, peak_mb=300)
    assert "a.gz line " in output
    assert "ROLLSCOPE_MAX_BLANK_MB" in output
    assert "1 new" in output


@pytest.mark.parametrize(("rows", "size"), [(64, 45_000_000), (29_000, 100_000)])
def test_parquet_dictionary(tmp_path, rows, size):
    extra = pa.DictionaryArray.from_arrays([0, *[1] * rows, 0], ["a", "x" * size])
    output = imported(write_table(tmp_path / "a.parquet", extra), max_expansion_mb=500)
    assert "a.parquet line 2: the unpacked size is past the limit of 500 MB" in output
    assert "2 new" in output


def test_parquet_run_in_one_row(tmp_path):
    count = 150_000_000
    extra = pa.ListArray.from_arrays([0, 1, count - 1, count], np.zeros(count, np.int8))
    output = imported(write_table(tmp_path / "a.parquet", extra, row_group_size=1))
    assert "a.parquet line 2: the memory needed to unpack the row" in output
    assert "2 new" in output
