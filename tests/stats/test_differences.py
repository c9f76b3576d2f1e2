import math

import numpy as np
import pytest
from scipy import optimize, stats

from sensspec.stats.differences import (
    fisher_p,
    holm,
    miettinen_nurminen,
    tango,
    wald_difference,
    weighted_sum,
)


def pairs_of_counts(number=60, most=40):
    rng = np.random.default_rng(0)
    sizes = rng.integers(1, most, (number, 2))
    hits = rng.binomial(sizes, rng.choice([0, 0.2, 0.6, 0.95, 1], (number, 2)))
    return np.column_stack([hits[:, 0], sizes[:, 0], hits[:, 1], sizes[:, 1]]).tolist()


def test_fisher_agrees_with_scipy():
    for x1, n1, x2, n2 in pairs_of_counts() + pairs_of_counts(10, 5000):
        expected = stats.fisher_exact([[x1, n1 - x1], [x2, n2 - x2]]).pvalue
        assert fisher_p(x1, n1, x2, n2) == pytest.approx(expected, rel=1e-7, abs=1e-200)


@pytest.mark.parametrize("n", [10**8, 10**12])
def test_fisher_is_normal_for_huge_counts(n):
    apart = round(2 * math.sqrt(n / 2))
    assert fisher_p(n // 2 + apart, n, n // 2, n) == pytest.approx(2 * stats.norm.sf(2), rel=1e-3)


def test_the_score_intervals_leave_out_zero_just_when_their_tests_reject():
    for x1, n1, x2, n2 in pairs_of_counts():
        for found in (miettinen_nurminen(x1, n1, x2, n2, 0.95), tango(x1, x2, n1 + n2, 0.95)):
            assert -1 <= found.lower <= found.value <= found.upper <= 1
            assert (found.lower > 0 or found.upper < 0) == (found.p < 0.05)


def test_miettinen_nurminen_agrees_with_a_numerical_likelihood():
    x1, n1, x2, n2 = 17, 20, 21, 45
    delta = miettinen_nurminen(x1, n1, x2, n2, 0.95).lower
    p2 = optimize.minimize_scalar(
        lambda p: -stats.binom.logpmf([x1, x2], [n1, n2], [p + delta, p]).sum(),
        bounds=(0, 1 - delta),
    ).x
    variance = ((p2 + delta) * (1 - p2 - delta) / n1 + p2 * (1 - p2) / n2) * 65 / 64
    assert (x1 / n1 - x2 / n2 - delta) / math.sqrt(variance) == pytest.approx(1.95996, abs=1e-4)


@pytest.mark.parametrize("n", [10**9, 10**12])
def test_rare_events_among_billions_scale_as_among_thousands(n):
    for of in (lambda n: miettinen_nurminen(9, n, 2, n, 0.95), lambda n: tango(9, 2, n, 0.95)):
        huge, usual = of(n), of(10**4)
        assert [huge.lower * n, huge.upper * n] == pytest.approx(
            [usual.lower * 10**4, usual.upper * 10**4], rel=0.01
        )


def test_a_sum_of_symmetric_intervals_is_walds():
    def parts(level):
        return [
            wald_difference(value, error**2, level, "")
            for value, error in ((0.1, 0.03), (-0.05, 0.02))
        ]

    found = weighted_sum(parts, [1, 2], 0.95)
    assert (found.value, found.upper, found.p) == pytest.approx((0, 1.959964 * 0.05, 1))
    found = weighted_sum(parts, [2, 1], 0.95)
    assert found.p == pytest.approx(2 * stats.norm.sf(0.15 / math.hypot(0.06, 0.02)))


def test_holm_steps_down_and_passes_over_undefined_values():
    adjusted = holm([0.04, math.nan, 0.01, 0.03, 0.6])
    assert adjusted == pytest.approx([3 * 0.03, math.nan, 4 * 0.01, 3 * 0.03, 0.6], nan_ok=True)
