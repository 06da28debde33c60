import statistics
from math import nan

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rollscope.model import Estimator
from rollscope_backend.analysis.advantages import advantages_in_group

KINDS = ["grpo", "dr_grpo", "rloo"]


@pytest.mark.parametrize(
    ("estimator", "rewards", "expected"),
    [
        (Estimator(epsilon=0), [1, 0, 0, 0], [1.5, -0.5, -0.5, -0.5]),
        (Estimator(epsilon=0.5), [1, 0, 0, 0], [0.75, -0.25, -0.25, -0.25]),
        (Estimator(std="population", epsilon=0), [3, 1], [1, -1]),
        (Estimator("dr_grpo"), [1, 0, 0, 0], [0.75, -0.25, -0.25, -0.25]),
        (Estimator("rloo"), [3, 0, 0, 0], [3, -1, -1, -1]),
        (Estimator("rloo"), [3, None, 1], [2, nan, -2]),
        (Estimator(), [None, None], [nan, nan]),
        (Estimator(), [0.5], [0]),
        (Estimator("rloo"), [0.5, None], [0, nan]),
        (Estimator(alone="reward", epsilon=1), [0.5], [0.25]),
        (Estimator("dr_grpo", alone="reward"), [0.5], [0.5]),
    ],
)
def test_advantages_equal_a_calculation_by_hand(estimator, rewards, expected):
    assert advantages_in_group(rewards, estimator).tolist() == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("kind", KINDS)
def test_equal_rewards_give_exactly_zero_even_without_epsilon(kind):
    assert advantages_in_group([0.7] * 7, Estimator(kind, epsilon=0)).tolist() == [0] * 7


@given(st.lists(st.integers(-50, 50).map(lambda n: n / 10), min_size=2, max_size=16))
def test_advantages_follow_their_textbook_formulas(rewards):
    mean, std = statistics.mean(rewards), statistics.stdev(rewards)
    expected = {
        "grpo": [(r - mean) / (std + 1e-6) for r in rewards],
        "dr_grpo": [r - mean for r in rewards],
        "rloo": [r - (sum(rewards) - r) / (len(rewards) - 1) for r in rewards],
    }
    for kind in KINDS:
        found = advantages_in_group(rewards, Estimator(kind)).tolist()
        assert found == pytest.approx(expected[kind], abs=1e-9)
