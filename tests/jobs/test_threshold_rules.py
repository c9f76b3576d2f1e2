"""The rules of docs/threshold.md for a threshold, against plain arithmetic and SciPy."""

import itertools
import math

import numpy as np
import pytest
from scipy import stats

from sensspec import choose_threshold
from tests.jobs.formulas import limits_of


def rated(positives, negatives, **aims):
    """Choose among the scores 1, 2, ..., given the cases of each class that have each."""
    scores = list(range(1, len(positives) + 1))
    truth = [1] * len(scores) + [0] * len(scores)
    return choose_threshold(truth, scores * 2, frequency=[*positives, *negatives], **aims)


def hits_needed(floor, cases, risk):
    """The critical value of the one-sided exact binomial test."""
    return int(stats.binom.isf(risk, cases, floor)) + 1


@pytest.mark.parametrize(("prevalence", "miss"), [(None, 2), (0.01, 40)])
def test_out_of_sample_is_at_the_prevalence(prevalence, miss):
    """With two scores every resample makes the same choice, so the sample's rates come back."""
    choice = rated([200, 800], [1800, 200], prevalence=prevalence, cost_fn=miss, cost_fp=1)
    p = prevalence or 1 / 3
    flagged = p * 0.8 + (1 - p) * 0.1
    expected = {
        "threshold": 2,
        "sensitivity": 0.8,
        "specificity": 0.9,
        "youden": 0.7,
        "ppv": p * 0.8 / flagged,
        "npv": (1 - p) * 0.9 / (1 - flagged),
        "flagged_share": flagged,
        "expected_cost": miss * p * 0.2 + (1 - p) * 0.1,
    }
    for name, value in expected.items():
        found = choice.out_of_sample[name]
        assert found.value == pytest.approx(value, rel=0.02), name
        assert found.lower <= value <= found.upper, name


def test_out_of_sample_spreads_as_the_cases_that_a_bootstrap_leaves_out():
    """A share 1/e of the cases is drawn without replacement."""
    found = rated([400, 1600], [1800, 200], level=0.8).out_of_sample
    for name, rate in [("sensitivity", 0.8), ("specificity", 0.9)]:
        reach = stats.norm.ppf(0.9) * math.sqrt(rate * (1 - rate) / 2000 * (math.e - 1))
        assert limits_of(found[name]) == pytest.approx((rate - reach, rate + reach), abs=reach / 7)
        assert found[name].level == 0.8
        assert "no threshold" not in found[name].note


def test_out_of_sample_follows_the_weights():
    choice = choose_threshold(
        [1, 1, 0, 0], [1, 2, 1, 2], frequency=[500, 500, 500, 500], weight=[1, 4, 18, 2]
    )
    found = [choice.out_of_sample[name].value for name in ("sensitivity", "specificity", "ppv")]
    assert found == pytest.approx([4 / 5, 18 / 20, 4 / 6], abs=0.005)


def test_resamples_miss_a_requirement_as_often_as_a_bootstrap_does():
    """Only the higher score is specific enough, and it is sensitive enough in most resamples."""
    choice = rated([400, 1600], [1800, 200], min_sensitivity=0.79025, min_specificity=0.5)
    note = choice.out_of_sample["sensitivity"].note
    failed = int(note.split(" of 1,000")[0].split()[-1])
    assert failed / 1000 == pytest.approx(stats.binom.cdf(1580, 2000, 0.8), abs=0.03)


@pytest.mark.parametrize(("direction", "sign"), [("higher", 1), ("lower", -1)])
def test_the_resampled_threshold_spreads_as_a_bootstrapped_median(direction, sign):
    """Half of 400 positives lie above a score whose rank is binomial, with a deviation of 10."""
    score = sign * np.r_[1:401, 1.5:401]
    truth = np.arange(800) < 400
    choice = choose_threshold(truth, score, direction=direction, min_sensitivity=0.5, level=0.8)
    found, reach = choice.out_of_sample["threshold"], stats.norm.ppf(0.9) * 10
    expected = [sign * 200.5 + step for step in (-reach, 0, reach)]
    assert [found.lower, found.value, found.upper] == pytest.approx(expected, abs=2)
    assert found.level == 0.8


@pytest.mark.parametrize(("direction", "end"), [("higher", math.inf), ("lower", -math.inf)])
def test_flagging_nobody_lies_beyond_the_strictest_score(direction, end):
    choice = rated([50, 50], [500, 500], direction=direction, cost_fn=1, cost_fp=100)
    assert choice.out_of_sample["threshold"].value == end


def test_few_cases_still_resample_both_classes():
    found = rated([0, 2], [2, 0]).out_of_sample
    assert (found["sensitivity"].value, found["specificity"].value) == (1, 1)
    assert rated([0, 1], [20, 0]).out_of_sample is None


@pytest.mark.parametrize("level", [0.8, 0.99])
@pytest.mark.parametrize("floor", ["min_sensitivity", "min_specificity"])
def test_the_guarantee_is_at_the_binomial_rank(floor, level):
    truth, score = np.arange(350) < 150, np.r_[100.5:250, 0:200]
    counts = choose_threshold(truth, score, level=level, **{floor: 0.8}).guaranteed.counts
    hits, cases = (counts.tp, 150) if floor == "min_sensitivity" else (counts.tn, 200)
    assert hits == hits_needed(0.8, cases, 1 - level)


@pytest.mark.parametrize(("positives", "negatives"), [(100, 300), (300, 100)])
def test_two_floors_give_up_no_more_than_the_better_of_their_ranks(positives, negatives):
    """The classes do not overlap, so each floor's rank loses cases of its own class alone."""
    truth, floors = np.arange(400) >= negatives, {"min_sensitivity": 0.8, "min_specificity": 0.8}
    counts = choose_threshold(truth, np.arange(400), **floors).guaranteed.counts
    youden = max(hits_needed(0.8, n, 0.025) / n for n in (positives, negatives))
    assert counts.tp / positives - counts.fp / negatives >= youden - 1e-12


def test_a_guarantee_takes_just_the_cases_that_the_binomial_asks():
    one, two = (math.ceil(math.log(risk) / math.log(0.9)) for risk in (0.05, 0.025))
    assert rated([0, one], [50, 0], min_sensitivity=0.9).guaranteed.threshold == 2
    assert rated([0, one - 1], [50, 0], min_sensitivity=0.9).cases_needed == {"positives": one}
    both = {"min_sensitivity": 0.9, "min_specificity": 0.9}
    assert rated([0, two], [two, 0], **both).guaranteed.threshold == 2
    assert rated([0, two], [two - 1, 0], **both).cases_needed == {"negatives": two}


def test_no_guarantee_of_a_perfect_rate_or_of_floors_that_only_the_sample_meets():
    perfect = rated([0, 500], [500, 0], min_sensitivity=1)
    assert (perfect.guaranteed, perfect.cases_needed) == (None, None)
    for positives, negatives in [([18, 82], [99, 1]), ([1, 99], [82, 18])]:
        choice = rated(positives, negatives, min_sensitivity=0.8, min_specificity=0.8)
        assert (choice.in_sample.threshold, choice.guaranteed) == (2, None)


def with_floor(measure, floored, other, floor):
    """The counts run from the scores that the floored class should not have to those it should."""
    if measure == "sensitivity":
        return rated(floored, other, min_sensitivity=floor)
    return rated(other[::-1], floored[::-1], min_specificity=floor)


@pytest.mark.parametrize("measure", ["sensitivity", "specificity"])
@pytest.mark.parametrize(
    ("cases", "right", "of_use"),
    [(100, 4, False), (100, 5, True), (100, 6, True), (1000, 29, False), (1000, 34, True)],
)
def test_a_rate_under_5_percent_is_of_use_only_if_it_beats_chance(measure, cases, right, of_use):
    wrong = cases // 50
    p = stats.fisher_exact([[wrong, cases - wrong], [right, cases - right]], "less").pvalue
    assert of_use == (right / cases >= 0.05 or p < 0.05)
    choice = with_floor(measure, [wrong, cases - wrong], [right, cases - right], 0.9)
    assert choice.guaranteed.threshold == 2
    assert ("guarantee_useless" not in [each.code for each in choice.warnings]) == of_use


@pytest.mark.parametrize(
    ("measure", "kind", "whom"),
    [("sensitivity", "positives", "everyone"), ("specificity", "negatives", "nobody")],
)
def test_the_cases_that_would_make_a_guarantee_of_use(measure, kind, whom):
    """The safest threshold of use keeps 94% of the floored class, and 30% of the other."""
    choice = with_floor(measure, [3, 0, 1, 46], [30, 60, 150, 60], 0.9)
    assert f"positive result for {whom}" in choice.guaranteed_note
    assert "30.0%" in choice.guaranteed_note
    assert list(choice.cases_needed) == [kind]

    def is_enough(n):
        return hits_needed(0.9, n, 0.05) <= 0.94 * n

    needed = choice.cases_needed[kind]
    assert is_enough(needed) and not is_enough(needed - 1)
    assert needed <= 1.3 * next(filter(is_enough, itertools.count(51)))


@pytest.mark.parametrize("missed", [5, 10])
def test_more_cases_do_not_help_a_threshold_that_is_not_above_the_floor(missed):
    choice = rated([missed, 50 - missed], [80, 20], min_sensitivity=0.9)
    assert choice.guaranteed.counts.tn == 0
    assert choice.guaranteed_note and choice.cases_needed is None


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("limit", ["min_specificity", "min_ppv", "max_flagged"])
def test_the_nearest_threshold_has_the_least_worst_shortfall(limit, seed):
    """A shortfall in flagged cases counts as a share of all cases."""
    positives, negatives = np.sort(np.random.default_rng(seed).integers(5, 60, (2, 12)))
    negatives = negatives[::-1]
    tp, fp = (each[::-1].cumsum()[::-1] for each in (positives, negatives))
    se, fpr = tp / tp[0], fp / fp[0]
    aims, short = {
        "min_specificity": ({limit: 0.95}, fpr - 0.05),
        "min_ppv": ({limit: 0.6, "prevalence": 0.1}, 0.6 - se / (se + 9 * fpr)),
        "max_flagged": ({limit: 60}, (tp + fp - 60) / (tp[0] + fp[0])),
    }[limit]
    choice = rated(positives, negatives, min_sensitivity=0.9, **aims)
    assert choice.in_sample is None
    assert choice.nearest.threshold == 1 + np.maximum(0.9 - se, short).argmin()


def test_of_equally_near_thresholds_the_most_sensitive_is_given():
    choice = rated([10, 20, 70], [70, 20, 10], min_sensitivity=0.95, min_specificity=0.95)
    assert choice.nearest.threshold == 2


@pytest.mark.parametrize("unit", [1e-15, 0.1, 1, 1e15])
def test_only_the_ratio_of_the_costs_decides_and_ties(unit):
    """From the loosest threshold to nobody, the errors cost 100, 43, 43, 127 and 210 units."""
    choice = rated([1, 7, 28, 34], [60, 21, 0, 19], cost_fn=3 * unit, cost_fp=unit)
    assert [each.threshold for each in (choice.in_sample, *choice.ties)] == [2, 3]


def test_an_undefined_value_is_never_the_best():
    assert rated([10, 30, 60], [70, 25, 5], optimize="ppv").in_sample.threshold == 3


@pytest.mark.parametrize(("positives", "negatives"), [([0, 50], [950, 50]), ([5, 495], [5, 0])])
def test_a_guarantee_that_beats_chance_is_of_use(positives, negatives):
    choice = rated(positives, negatives, min_sensitivity=0.9)
    assert (choice.guaranteed.threshold, choice.guaranteed_note) == (2, None)


def test_a_threshold_with_a_rate_of_just_5_percent_is_worth_more_cases():
    choice = rated([3, 47], [5, 95], min_sensitivity=0.9)
    assert choice.guaranteed.counts.tn == 0 and list(choice.cases_needed) == ["positives"]


def test_thresholds_one_false_alarm_apart_are_both_weighed():
    assert rated([0, 1, 9], [9, 1, 0], cost_fn=1, cost_fp=2).in_sample.threshold == 3
