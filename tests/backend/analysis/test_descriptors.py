import numpy as np

from rollscope_backend.analysis.descriptors import elites


def test_few_points_are_all_kept_with_the_best_last():
    x = np.zeros(3)
    assert elites(x, x, np.array([2.0, 3.0, 1.0])).tolist() == [2, 0, 1]


def test_many_points_leave_the_best_of_each_cell():
    corner = np.arange(10_000) % 4
    kept = elites(corner // 2 * 1.0, corner % 2 * 1.0, np.arange(10_000.0))
    assert kept.tolist() == [9996, 9997, 9998, 9999]
