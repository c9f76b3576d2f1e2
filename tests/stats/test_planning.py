import numpy as np
import pytest
from scipy import stats

from sensspec.stats.planning import binomial_critical_value, cases_for_power, fewest_to_show


def hits_by_trying_all(floor, cases, risk):
    return int(np.argmax(stats.binom.sf(np.arange(cases + 2) - 1, cases, floor) <= risk))


@pytest.mark.parametrize("floor", [0.5, 0.9, 0.99])
def test_the_hits_that_show_a_floor(floor):
    cases = np.array([1, 5, 28, 29, 100, 299, 1000])
    expected = [hits_by_trying_all(floor, n, 0.05) for n in cases]
    assert binomial_critical_value(floor, cases, 0.05).tolist() == expected


def test_the_fewest_cases_that_can_show_a_floor():
    assert 0.9**29 <= 0.05 < 0.9**28
    assert fewest_to_show(0.9, 0.05) == 29
    assert fewest_to_show(0.5, 0.125) == 3


@pytest.mark.parametrize(
    ("rate", "floor", "power"), [(0.9, 0.8, 0.8), (0.97, 0.9, 0.9), (0.7, 0.5, 0.8)]
)
def test_cases_for_power_equal_those_from_trying_all(rate, floor, power):
    cases = np.arange(1, 250)
    needed = np.array([hits_by_trying_all(floor, n, 0.05) for n in cases])
    enough = stats.binom.sf(needed - 1, cases, rate) >= power
    assert cases_for_power(rate, floor, power, 0.05) == (cases[enough][0], cases[~enough][-1] + 1)
