import numpy as np
import pytest

from rollscope.model import Estimator
from rollscope_backend.analysis.advantage_check import disagreement_flags, likely_cause
from rollscope_backend.analysis.advantages import advantages_in_group, disagree


@pytest.mark.parametrize(
    ("kind", "rewards", "expected"),
    [
        ("grpo_loo", [1, 0, 0, 0], [1, -0.577349, -0.577349, -0.577349]),
        ("grpo_loo", [0.7, 0.7, 0.1, 0.7], [0.577349, 0.577349, -0.6, 0.577349]),
        ("grpo_loo", [1, 0], [1, -1]),
        ("grpo_loo", [1, 2, 4], [-(2**0.5), -0.5 / 4.5**0.5, 2.5 / 0.5**0.5]),
        ("grpo_loo", [1], [0]),
        ("max_rl", [1, 0, 0, 0], [3, -1, -1, -1]),
        ("max_rl", [-1, 0], [0, 0]),
    ],
)
def test_nemo_rl_and_max_rl_formulas(kind, rewards, expected):
    assert advantages_in_group(rewards, Estimator(kind)) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("logged", "recomputed", "differs"),
    [
        (0.87, 0.866025, False),
        (1.4997, 1.499997, False),
        (0.88, 0.866, True),
        (-0.002, 0.002, True),
    ],
)
def test_rounding_is_no_disagreement(logged, recomputed, differs):
    assert disagree(np.array([logged]), np.array([recomputed])).tolist() == [differs]


def test_the_flag_is_missing_where_either_value_is():
    flags = disagreement_flags(np.array([np.nan, 1, 1, 1]), np.array([1, np.nan, 1, 2]))
    np.testing.assert_array_equal(flags, [np.nan, np.nan, 0, 1])


@pytest.mark.parametrize(
    ("rewards", "logged", "words"),
    [
        ([1, 0, 0, 0], [0.75, -0.25, -0.25, -0.25], "Dr. GRPO"),
        ([1, 0, 0, None], [1.5, -0.5, -0.5, -0.5], "unscored"),
        ([1, 0, 0, 0], [1.95, -0.65, -0.65, -0.65], "1.3 times"),
        ([1, 0, 0], [1.5, -0.5, -0.5], "lack part"),
        ([1, 0, 0, 0], [1.2, -0.9, 0.1, -0.4], "penalty"),
    ],
)
def test_the_likely_cause_is_named(rewards, logged, words):
    assert words in likely_cause(rewards, logged, Estimator())


def test_agreement_has_no_cause():
    assert likely_cause([1, 0, 0, 0], [1.5, -0.5, None, -0.5], Estimator()) is None
