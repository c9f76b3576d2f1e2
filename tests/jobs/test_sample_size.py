import pytest
from scipy import stats

from sensspec import InputError, sample_size


def wilson_width(hits, cases):
    z = stats.norm.ppf(0.975)
    return 2 * z * (hits * (cases - hits) / cases + z * z / 4) ** 0.5 / (cases + z * z)


def exact_power(rate, floor, cases):
    return stats.binom.sf(stats.binom.isf(0.05, cases, floor), cases, rate)


def test_wilson_gives_the_fewest_cases_that_are_enough():
    plan = sample_size(sensitivity=0.9, specificity=0.85, prevalence=0.1, half_width=0.05)
    for rate, cases in ((0.9, plan.positives), (0.85, plan.negatives)):
        assert (
            wilson_width(rate * cases, cases) <= 0.1 < wilson_width(rate * (cases - 1), cases - 1)
        )
    assert 10 * (plan.positives - 1) < plan.total <= 10 * plan.positives


@pytest.mark.parametrize(
    ("rate", "floor", "power"), [(0.95, 0.9, 0.8), (0.9, 0.75, 0.9), (1, 0.9, 0.8)]
)
def test_power_holds_from_the_size_on_and_not_before(rate, floor, power):
    plan = sample_size(specificity=rate, min_specificity=floor, power=power, prevalence=0.5)
    cases = plan.negatives
    assert exact_power(rate, floor, cases - 1) < power
    assert min(exact_power(rate, floor, n) for n in range(cases, 3 * cases)) >= power
    assert (plan.positives, plan.total) == (None, 2 * cases)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"sensitivity": 0.9}, "one aim"),
        ({"sensitivity": 0.9, "half_width": 0.05, "min_sensitivity": 0.8}, "one aim"),
        ({"sensitivity": 0.8, "min_sensitivity": 0.9}, "true value is higher"),
        ({"sensitivity": 0.9, "min_specificity": 0.8}, "specificity="),
        ({"sensitivity": 0.9, "half_width": 0.05, "power": 0.8}, "power"),
        ({"sensitivity": 1, "half_width": 0.05, "method": "buderer"}, "Wilson"),
        ({"sensitivity": 0.9, "half_width": 5}, "half_width=0.05"),
    ],
)
def test_bad_input(keywords, message):
    with pytest.raises(InputError, match=message):
        sample_size(**keywords)
