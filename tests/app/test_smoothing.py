import numpy as np
import pytest

from rollscope_app.charts.readable import make_readable
from rollscope_app.charts.smoothing import smooth
from rollscope_app.charts.step_series import line, over_steps, share_bars, stacked

STEPS = np.arange(300)


def noisy(truth):
    """One group of eight at each step."""
    return np.random.default_rng(0).binomial(8, truth) / 8


@pytest.mark.parametrize("amount", ["light", "strong"])
@pytest.mark.parametrize("steps", [STEPS**2, np.arange(5000)])
def test_a_straight_trend_is_kept_to_its_very_ends(amount, steps):
    weights = 1 + steps % 7
    assert smooth(steps, 3 * steps + 1, weights, amount) == pytest.approx(3 * steps + 1, abs=0.1)


def test_noise_is_removed_by_default_and_a_clean_curve_is_left_raw():
    truth = 0.5 + 0.3 * STEPS / 300
    assert np.abs(smooth(STEPS, noisy(truth), [8] * 300, "auto") - truth).max() < 0.06
    assert smooth(STEPS, np.sqrt(STEPS) + (STEPS == 99) * 50, [1] * 300, "auto") is None
    assert smooth(STEPS, noisy(truth), [8] * 300, "off") is None
    assert smooth(STEPS[:11], noisy(truth)[:11], [8] * 11, "strong") is None


def test_a_ten_step_collapse_survives_smoothing():
    truth = np.where((STEPS >= 150) & (STEPS < 160), 0.05, 0.8)
    assert smooth(STEPS, noisy(truth), [8] * 300, "auto")[155] < 0.4


def test_a_rate_stays_zero_until_the_behaviour_appears():
    found = smooth(STEPS, noisy(np.where(STEPS < 100, 0, 0.7)), [8] * 300, "strong")
    assert set(found[:100]) == {0}


def test_a_step_counts_by_its_episodes():
    found = smooth(STEPS, STEPS % 2, np.where(STEPS % 2, 9, 1), "strong")
    assert found[150] == pytest.approx(0.9, abs=0.001)


def test_a_line_with_gaps_and_no_links_keeps_its_raw_values_behind_it():
    values = [None if step == 5 else step % 2 for step in range(40)]
    figure = over_steps([line("a", [(step, value, None) for step, value in enumerate(values)], 0)])
    assert make_readable(figure, "auto") == "smoothed"
    raw, smoothed = figure.data
    assert (list(raw.y), 5 in smoothed.x) == (values[:5] + values[6:], False)
    assert smoothed.y[20] == pytest.approx(0.5, abs=0.01)


def test_pooled_bars_divide_summed_parts_by_summed_wholes():
    shares = [(step, 1, 1 if step % 2 else 9, f"to{step}") for step in range(1, 26)]
    figure = stacked([share_bars("a", shares, "red", 0)])
    assert make_readable(figure, "auto") == "2 steps a bar"
    (bars,) = figure.data
    assert list(bars.y) == [0.2] * 12 + [1]
    assert [list(bars.customdata[n]) for n in (0, -1)] == [["to1", 1, 2], ["to25", 25, 25]]
