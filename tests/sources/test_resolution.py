import math
from fractions import Fraction

import numpy as np
import pytest

from sensspec.sources import resolution
from sensspec.sources.arrays import read_arrays
from sensspec.sources.request import Column, Request
from sensspec.sources.resolution import coarsen
from tests.engines.samples import entries

pytestmark = pytest.mark.filterwarnings("error")


def grouped(scores, step, **how):
    column = Column("s", "score", **how)
    tally = coarsen(read_arrays({column: scores}), Request((column,), resolution=step))
    return entries(tally, column)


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
@pytest.mark.parametrize("thresholds", [(), (0.333, -1.0)])
@pytest.mark.parametrize("decimals", [2, 4, 15])
def test_against_exact_arithmetic(step, lower, thresholds, decimals, monkeypatch):
    monkeypatch.setattr(resolution, "_BLOCK", 256)
    scores = np.random.default_rng(1).normal(size=600).round(decimals).tolist()
    how = {"lower": lower, "thresholds": thresholds}
    assert grouped(scores, step, **how) == plainly(scores, step, **how)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_multiple_of_the_step_starts_its_bin_and_the_float_before_it_ends_the_last(sign):
    multiples = sign * np.arange(-10_000, 10_001) / 10_000
    last = np.nextafter(multiples[1:], -sign * math.inf)
    found = grouped(np.append(multiples, last), 0.0001, lower=sign < 0)
    assert found == [*multiples, *multiples[:-1]]


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.int16])
@pytest.mark.parametrize("flags", [np.greater_equal, np.less_equal])
def test_counts_stay_exact_at_reported_and_named_thresholds_and_multiples(dtype, flags):
    scores = np.random.default_rng(2).normal(0, 9, size=3000).round(1).astype(dtype)
    named = (2.3, -0.7, 1e300, math.inf)
    after = np.array(grouped(scores, 5, lower=flags is np.less_equal, thresholds=named))
    assert set(after.tolist()) <= set(scores.tolist())
    for threshold in {*after.tolist(), *named, -5, 10}:
        assert (flags(after, threshold) == flags(scores.astype(float), threshold)).all()


@pytest.mark.parametrize("lower", [False, True])
def test_batches_and_repeats_change_nothing(lower):
    scores = np.random.default_rng(3).random(2000)
    how = {"lower": lower, "thresholds": (0.505,)}
    once = grouped(scores, 0.01, **how)
    batches = [score for part in np.split(scores, 8) for score in grouped(part, 0.01, **how)]
    assert grouped(batches, 0.01, **how) == grouped(once, 0.01, **how) == once


def test_infinite_huge_and_missing_scores_stay():
    scores = [-math.inf, -1.7e308, None, 1e300, 1.7e308, math.inf]
    assert grouped(scores, 0.001) == grouped(scores, 0.001, lower=True) == scores
    assert grouped([None, None], 0.1) == [None, None]
    assert grouped([], 0.1) == []


def test_a_blank_integer_is_no_score():
    assert grouped([3, None, 7, 12], 10) == [3, None, 3, 12]


def test_a_threshold_splits_integers_that_no_float_tells_apart():
    scores = [2**60 - 1, 2**60]
    assert grouped(scores, 1000, thresholds=(2.0**60,)) == scores


def test_only_scores_change_and_only_with_a_resolution():
    score, weight = Column("s", "score"), Column("w", "weight")
    values = np.array([0.11, 0.12])
    tally = read_arrays({score: values, weight: values})
    assert coarsen(tally, Request((score, weight))) is tally
    after = coarsen(tally, Request((score, weight), resolution=0.1))
    assert after.numbers[score].tolist() == [0.11, 0.11]
    assert after.numbers[weight].tolist() == values.tolist() == [0.11, 0.12]
