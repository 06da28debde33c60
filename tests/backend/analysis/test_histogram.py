import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rollscope_backend.analysis.filters import matching
from rollscope_backend.analysis.overview import histogram

SPREAD_OUT = st.lists(st.floats(-1e99, 1e99), min_size=13, max_size=40)
CROWDED = st.builds(
    lambda start, step, size: [start + step * n for n in range(size)],
    st.sampled_from([0, -1, 0.3, 1e9, 1e-300]),
    st.sampled_from([5e-324, 1e-16, 1e-7, 0.1, 1, 1e20]),
    st.integers(0, 60),
)


@given(SPREAD_OUT | CROWDED)
def test_bins_hold_every_value_once_and_select_what_they_count(numbers):
    values = np.array([*numbers, np.nan])
    bins = histogram("x", values, [])
    masks = [matching({"x": lambda: values}, one.where, len(values)) for one in bins]
    assert [mask.sum() for mask in masks] == [one.count for one in bins]
    assert sum(masks, np.zeros(len(values))).tolist() == [1] * len(numbers) + [0]
    assert len(bins) <= 26
