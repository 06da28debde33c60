import json

import pytest

from rollscope.reading import Line, Problem, Record
from rollscope_backend.readers.io.json_records import parse_record
from rollscope_backend.settings import Settings


@pytest.mark.parametrize("filler", [1, 0.5, None, "a", pytest.param(10**400, id="huge")])
@pytest.mark.parametrize(("last", "result"), [([[1] * 100], Record), ([[[1] * 100]], Problem)])
def test_nesting_is_counted_at_the_end_of_a_long_list(filler, last, result):
    # The object, `tokens` and two lists are four levels.
    raw = json.dumps({"tokens": [0.5, *[filler] * 100, last], "mask": [1] * 100}).encode()

    assert type(parse_record(Line(1, raw), Settings(max_nesting=4))) is result
