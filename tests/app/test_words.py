import pytest

from rollscope_app.formatting import field_label, format_number, percent


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (None, "–"),
        (0.0, "0"),
        (-0.0, "0"),
        (1.0, "1"),
        (-0.353553, "−0.354"),
        (999.96, "1,000"),
        (1234567.8, "1,234,568"),
        (2e-7, "2e-7"),
        (3e15, "3e+15"),
    ],
)
def test_figures_keep_three_digits_and_never_round_to_zero(value, words):
    assert format_number(value) == words


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("stop_reason", "Stop reason"),
        ("metrics.response_tokens", "Response tokens"),
        ("metrics.actions.double_click", "Double click actions"),
        ("metrics.reward", "Reward (metric)"),
        ("metrics.kl", "kl"),
        ("metrics.KL_div/mean", "KL_div/mean"),
    ],
)
def test_names_become_words_and_a_metric_is_not_taken_for_a_field(name, words):
    assert field_label(name) == words


def test_only_none_and_all_are_0_and_100_percent():
    shares = [0, 0.0001, 0.125, 0.9999, 1]
    assert list(map(percent, shares)) == ["0%", "<0.1%", "12.5%", ">99.9%", "100%"]
