import pytest

from rollscope_app.words import figure, percent


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (None, "–"),
        (0.0, "0"),
        (-0.0, "0"),
        (1.0, "1"),
        (-0.353553, "−0.3536"),
        (999.96, "1,000"),
        (1234567.8, "1,234,568"),
        (2e-7, "2e-7"),
        (3e15, "3e+15"),
    ],
)
def test_figures_keep_four_digits_and_never_round_to_zero(value, words):
    assert figure(value) == words


def test_only_none_and_all_are_0_and_100_percent():
    shares = [0, 0.0001, 0.125, 0.9999, 1]
    assert list(map(percent, shares)) == ["0%", "<0.1%", "12.5%", ">99.9%", "100%"]
