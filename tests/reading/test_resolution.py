import math
from fractions import Fraction

import numpy as np
import pytest

import sensspec
from tests.reading.observing import fault, positives

pytestmark = pytest.mark.filterwarnings("error")


def way(lower):
    return "lower" if lower else "higher"


def grouped(scores, step, lower=False):
    """The scores that stand for these, in ascending order. Grouping never changes their order."""
    truth = np.ones(len(scores), int)
    curve = sensspec.roc(truth, scores, resolution=step, direction=way(lower), missing="drop")
    return sorted(positives(curve))


def at_each(truth, scores, thresholds, **how):
    """A summary at each threshold, from one reading that must keep them all exact."""
    models = {f"at {threshold}": scores for threshold in thresholds}
    return list(sensspec.compare(truth, score=models, threshold=thresholds, **how).models.values())


def plainly(scores, step, lower=False, thresholds=()):
    """The same grouping in exact decimal arithmetic."""
    sign = -1 if lower else 1

    def bin_of(score):
        steps = math.floor(sign * Fraction(str(score)) / Fraction(str(step)))
        return steps, *(sign * score >= sign * threshold for threshold in thresholds)

    members = {}
    for score in scores:
        members.setdefault(bin_of(score), []).append(score)
    return [(max if lower else min)(members[bin_of(score)]) for score in scores]


@pytest.mark.parametrize("step", [0.0001, 0.01, 0.07, 0.25, 3])
@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("decimals", [2, 4, 15])
def test_against_exact_arithmetic(step, lower, decimals):
    scores = np.random.default_rng(1).normal(size=600).round(decimals).tolist()
    expected = plainly(scores, step, lower)
    assert grouped(scores, step, lower) == sorted(expected)
    # Long columns are grouped in blocks.
    truth, times = np.arange(600) % 2, 500
    long = sensspec.roc(
        truth.repeat(times), np.repeat(scores, times), resolution=step, direction=way(lower)
    )
    assert long == sensspec.roc(truth, expected, frequency=[times] * 600, direction=way(lower))


@pytest.mark.parametrize("step", [0.0001, 0.01, 0.07, 0.25, 3])
@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("decimals", [2, 4, 15])
def test_named_thresholds_against_exact_arithmetic(step, lower, decimals):
    scores = np.random.default_rng(1).normal(size=600).round(decimals).tolist()
    thresholds = [0.333, -1.0]
    expected = plainly(scores, step, lower, thresholds)
    # With each score in both classes, the share of tied pairs follows from the size of every bin.
    truth, sizes = np.repeat([1, 0], 600), np.unique(expected, return_counts=True)[1]
    summaries = at_each(truth, scores * 2, thresholds, resolution=step, direction=way(lower))
    curve = sensspec.roc(truth, expected * 2, direction=way(lower))
    for threshold, summary in zip(thresholds, summaries, strict=True):
        assert summary.counts == curve.at(threshold)
        assert summary.auc_error_bound == pytest.approx((sizes**2).sum() / 600**2 / 2, rel=1e-12)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_multiple_of_the_step_starts_its_bin_and_the_float_before_it_ends_the_last(sign):
    multiples = sign * np.arange(-10_000, 10_001) / 10_000
    last = np.nextafter(multiples[1:], -sign * math.inf)
    found = grouped(np.append(multiples, last), 0.0001, lower=sign < 0)
    assert found == sorted([*multiples, *multiples[:-1]])


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.int16])
@pytest.mark.parametrize("flags", [np.greater_equal, np.less_equal])
def test_counts_stay_exact_at_reported_and_named_thresholds_and_multiples(dtype, flags):
    scores = np.random.default_rng(2).normal(0, 9, size=3000).round(1).astype(dtype)
    named = (2.3, -0.7, 1e300, math.inf)
    truth, how = np.arange(3000) % 2, {"resolution": 5, "direction": way(flags is np.less_equal)}

    def exact(threshold):
        with np.errstate(over="ignore"):  # NumPy compares in the precision of the scores
            compared = scores if dtype == np.float32 else scores.astype(float)
            return sensspec.two_by_two(truth, flags(compared, float(threshold)))

    curve = sensspec.roc(truth, scores, **how)
    reported = curve.points().threshold[1:].tolist()
    assert set(reported) <= set(scores.tolist())
    for threshold in {*reported, -5, 10}:
        assert curve.at(threshold) == exact(threshold)
    assert [each.counts for each in at_each(truth, scores, named, **how)] == [*map(exact, named)]


@pytest.mark.parametrize("lower", [False, True])
def test_batches_and_repeats_change_nothing(lower):
    scores = np.random.default_rng(3).random(2000)
    once = grouped(scores, 0.01, lower)
    batches = [score for part in np.split(scores, 8) for score in grouped(part, 0.01, lower)]
    assert grouped(batches, 0.01, lower) == grouped(once, 0.01, lower) == once
    how = {"resolution": 0.01, "direction": way(lower)}
    added = sum(sensspec.roc(np.ones(250, int), part, **how) for part in np.split(scores, 8))
    assert sorted(positives(added)) == once


def test_infinite_huge_and_missing_scores_stay():
    scores = [-math.inf, -1.7e308, None, 1e300, 1.7e308, math.inf]
    assert grouped(scores, 0.001) == grouped(scores, 0.001, lower=True) == scores[:2] + scores[3:]
    message = fault(sensspec.roc, [1] * 6, scores, resolution=0.001)
    assert "no value in 1 of 6 rows (first at row 2 " in message
    assert "no value in 2 of 2 rows" in fault(sensspec.roc, [1, 0], [None, None], resolution=0.1)
    assert "There are no rows" in fault(sensspec.roc, [], [], resolution=0.1)


def test_a_blank_integer_is_no_score():
    assert grouped([3, None, 7, 12], 10) == [3, 3, 12]
    assert "(first at row 1 " in fault(sensspec.roc, [1] * 4, [3, None, 7, 12], resolution=10)


def test_a_threshold_splits_integers_that_no_float_tells_apart():
    scores = [2**60 - 1, 2**60]
    result = sensspec.report([0, 1], score=scores, resolution=1000, threshold=2.0**60)
    assert result.counts == sensspec.TwoByTwo(tp=1, fp=0, fn=0, tn=1)
    assert (result.measures["auc"].value, result.auc_error_bound) == (1, 0)


def test_only_scores_change_and_only_with_a_resolution():
    values = np.array([0.11, 0.12])
    assert positives(sensspec.roc([1, 1], values, weight=values)) == [0.12, 0.11]
    assert positives(sensspec.roc([1, 1], values, weight=values, resolution=0.1)) == [0.11, 0.11]
    points = sensspec.roc([1, 0], values, weight=values, resolution=0.1).points()
    assert points.ppv[-1] == pytest.approx(0.11 / (0.11 + 0.12), rel=1e-12)
    assert values.tolist() == [0.11, 0.12]
