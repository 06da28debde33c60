import pytest

from rollscope_cli.estimates import estimate


@pytest.mark.parametrize(
    ("numbers", "text"),
    [
        ((0.0873, -0.131, 0.3056), "+0.09 (-0.13 to +0.31)"),
        ((-0.000122, -0.1351, 0.1349), "+0.00 (-0.14 to +0.13)"),
        ((1234.56, 912.3, 1556.82), "+1230 (+910 to +1560)"),
        ((1234.56, 1230.12, 1239.0), "+1234.6 (+1230.1 to +1239.0)"),
        ((0.2, 0.0012, 0.3988), "+0.20 (+0.001 to +0.40)"),
        ((1 / 3, 1 / 3 - 1e-16, 1 / 3 + 1e-16), "+0.333 (+0.333 to +0.333)"),
        ((0.0, 0.0, 0.0), "+0 (+0 to +0)"),
        ((-1234.56, None, None), "-1230"),
    ],
)
def test_an_estimate_has_only_the_digits_that_its_interval_supports(numbers, text):
    assert estimate(*numbers) == text
