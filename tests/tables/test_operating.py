import math

import numpy as np
import pytest
from scipy.stats import norm

import sensspec
from sensspec.measures.curve_intervals import rate_at_floor, threshold_at_floor
from sensspec.measures.settings import Settings
from sensspec.tables.roc import unwrap_curve

both_ways = pytest.mark.parametrize(
    ("fixed", "free"), [("specificity", "sensitivity"), ("sensitivity", "specificity")]
)


def estimate_at(roc, fixed, floor):
    curve = unwrap_curve(roc)
    table = curve.at(threshold_at_floor(curve, fixed, floor))
    return rate_at_floor(curve, table, fixed, floor, Settings())


@both_ways
@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_threshold_is_the_best_of_all(fixed, free, direction, weighted):
    rng = np.random.default_rng(0)
    for floor in (0.5, 0.8, 0.9, 1.0) * 3:
        truth, weight = np.arange(50) < 20, rng.integers(1, 4, 50) if weighted else None
        score = (rng.normal(size=50) + truth).round(1)
        curve = sensspec.roc(truth, score, direction=direction, weight=weight)
        points = curve.points()
        best = max(
            pair for pair in zip(points[free], points[fixed], strict=True) if pair[1] >= floor
        )
        table = curve.at(threshold_at_floor(unwrap_curve(curve), fixed, floor))
        assert (getattr(table, free)().value, getattr(table, fixed)().value) == pytest.approx(best)


@both_ways
@pytest.mark.parametrize("weighted", [False, True])
def test_a_large_sample_gets_the_variance_of_the_binormal_curve(fixed, free, weighted):
    """That is the free rate's variance, plus the fixed rate's times the curve's slope squared."""
    n, cut = 100_000, norm.ppf(0.9)
    noise, truth = norm.ppf((np.arange(n) + 0.5) / n), np.arange(2 * n) < n
    weight = np.where(truth, 1.0, 30.0) if weighted else None
    found = estimate_at(
        sensspec.roc(truth, np.tile(noise, 2) + 2 * truth, weight=weight), fixed, 0.9
    )
    rate, slope = norm.sf(cut - 2), norm.pdf(cut - 2) / norm.pdf(cut)
    reach = 1.96 * math.sqrt((rate * (1 - rate) + slope**2 * 0.09) / n)
    assert [found.lower, found.upper] == pytest.approx([rate - reach, rate + reach], abs=reach / 12)


@both_ways
def test_too_few_cases_to_place_the_threshold_leave_the_rate_open(fixed, free):
    found = estimate_at(sensspec.roc([0, 0, 1, 1], [1, 2, 3, 4]), fixed, 0.95)
    assert (found.value, found.upper) == (1, 1)
    assert found.lower < 0.01
