import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rollscope_backend.analysis.filters import page_of


@given(
    seed=st.integers(0, 1000),
    distinct=st.sampled_from([1, 2, 50, 10**6]),
    missing=st.sampled_from([0, 0.3, 0.99, 1]),
    kept=st.sampled_from([0.5, 1]),
    offset=st.sampled_from([0, 70, 900, 2990]),
    sign=st.sampled_from([1, -1]),
    is_sample_misled=st.booleans(),
    is_shuffled=st.booleans(),
)
def test_page_of_a_long_list_is_that_of_a_full_stable_sort(
    seed, distinct, missing, kept, offset, sign, is_sample_misled, is_shuffled
):
    random = np.random.default_rng(seed)
    values = random.integers(0, distinct, 3000) - 20.0
    values[random.random(3000) < missing] = np.nan
    rows = np.flatnonzero(random.random(3000) < kept)
    if is_shuffled:  # As the task map's rows are.
        random.shuffle(rows)
    if is_sample_misled:
        values[rows[::61]] = -sign * (1e7 + np.arange(len(rows[::61])))
    plain = values.tolist()
    expected = sorted(
        rows, key=lambda row: math.inf if math.isnan(plain[row]) else sign * plain[row]
    )
    page = page_of({"x": lambda: values}, rows, "x" if sign == 1 else "-x", offset, 50)
    assert page.tolist() == expected[offset : offset + 50]
