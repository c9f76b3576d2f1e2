import math

import pytest

from sensspec.stats.estimate import Estimate
from sensspec.stats.rounding import number, p_value, percent


@pytest.mark.parametrize("gap", [10.0**-power for power in range(2, 16)])
def test_only_the_ends_read_as_the_ends(gap):
    for value in (gap, 1 - gap):
        for text, end in ((percent(value, sign=""), 100), (number(value), 1)):
            assert text[0] in "<>" or 0 < float(text) < end


def test_plain_values():
    assert [percent(0.0), percent(-0.0), percent(math.nan)] == ["0.0%", "0.0%", "undefined"]
    assert [p_value(0.0004), p_value(0.0456)] == ["<0.001", "0.046"]


def test_an_estimate_says_what_it_lacks():
    assert str(Estimate(math.nan, note="there are no cases")) == "undefined (there are no cases)"
    assert str(Estimate(0.5, note="one cluster")) == "0.500 (no interval: one cluster)"
    assert Estimate(float("nan")) == Estimate(float("nan"))
