"""Guarantees of PPV, NPV and the share flagged, against SciPy and known populations."""

import math

import numpy as np
import pytest
from scipy import stats

from benchmarks import guarantees as known
from sensspec import choose_threshold


def screen(result):
    return " ".join(str(result).split())


def finding(result):
    return " ".join(str(result).partition("\n\n")[0].split())


def rated(positives, negatives, **aims):
    """Choose among the scores 1, 2, ..., given the cases of each class that have each."""
    scores = list(range(1, len(positives) + 1))
    truth = [1] * len(scores) + [0] * len(scores)
    return choose_threshold(truth, scores * 2, frequency=[*positives, *negatives], **aims)


def plain_runs(right, floor, spared):
    """The most calls that pass, testing one at a time. `right` is in the order of the calls."""

    def passes(calls, risk, spared=0):
        return stats.binom.sf(right[:calls].sum() - spared - 1, calls - spared, floor) <= risk

    starts = [math.ceil(math.log(0.05 / 4) / math.log(floor)) + spared]
    while starts[-1] < len(right) - 1:
        starts.append(min(2 * starts[-1], len(right) - 1))
    weights = 0.7 ** np.arange(len(starts))
    shares, held, most = dict(zip(starts, 0.05 * weights / weights.sum(), strict=True)), 0, 0
    for calls in range(1, len(right) + 1):
        held += shares.get(calls, 0)
        if held and passes(calls, held, spared * (calls in shares)):
            most = calls
        else:
            held = 0
    return most


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("direction", "sign"), [("higher", 1), ("lower", -1)])
def test_the_runs_end_where_tests_one_at_a_time_do(seed, direction, sign):
    truth, score = known.GOOD.draw(400, np.random.default_rng(seed))
    ranked, given = truth[np.argsort(-score)], {"score": sign * score, "direction": direction}
    by_ppv = choose_threshold(truth, min_ppv=0.6, **given).guaranteed.counts
    assert by_ppv.tp == ranked[: plain_runs(ranked, 0.6, 1)].sum()
    by_npv = choose_threshold(truth, min_npv=0.85, **given).guaranteed.counts
    assert by_npv.tn == (~ranked[::-1])[: plain_runs(~ranked[::-1], 0.85, 0)].sum()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("population", "cases", "aims"),
    [
        (known.FLAT, 100, known.PPV),
        (known.LEDGE, 1000, known.PPV),
        (known.WAVES.tied(200), 500, known.PPV),
        (known.GOOD, 500, {"min_npv": 0.9}),
        (known.GOOD, 100, known.BUDGET),
        (known.GOOD, 500, {"min_ppv": 0.2, "max_flagged_share": 0.1, "prevalence": 0.05}),
    ],
    ids=lambda each: getattr(each, "name", str(each)),
)
def test_it_holds_where_the_best_in_the_sample_does_not(population, cases, aims):
    outcome = known.simulate(population, cases, aims, 100)
    assert round(100 * (1 - outcome.held)) <= stats.binom.ppf(0.99, 100, 0.05)
    assert outcome.in_sample_held < 0.7
    assert outcome.given > 0.8 or population.chance.mean() > 0.69


@pytest.mark.parametrize("population", [known.GOOD, known.OUTLIERS], ids=lambda each: each.name)
def test_thousands_of_cases_keep_nine_tenths_of_the_sensitivity(population):
    assert known.simulate(population, 3000, known.PPV, 20).kept >= 0.9


@pytest.mark.parametrize("level", [0.8, 0.99])
def test_the_share_flagged_is_at_the_binomial_rank(level):
    truth, score = np.arange(500) >= 100, np.arange(500)
    counts = choose_threshold(truth, score, max_flagged_share=0.2, level=level).guaranteed.counts
    assert counts.tp + counts.fp == stats.binom.ppf(1 - level, 500, 0.2) - 1


def test_several_requirements_split_the_risk():
    truth, score = np.arange(500) >= 100, np.arange(500)
    choice = choose_threshold(truth, score, max_flagged_share=0.2, min_ppv=0.5)
    assert choice.guaranteed.counts.tp == stats.binom.ppf(0.025, 500, 0.2) - 1
    assert "it has PPV at least 50% and flagged share at most 20%" in screen(choice)


@pytest.mark.parametrize(("step", "guaranteed"), [(-1e-6, 2), (1e-6, None)])
def test_one_tied_block_is_tested_with_the_whole_risk_and_one_case_fewer(step, guaranteed):
    floor = stats.beta.ppf(0.05, 90 - 1, 10 + 1) + step
    sure = rated([10, 90], [990, 10], min_ppv=floor).guaranteed
    assert (sure and sure.threshold) == guaranteed


@pytest.mark.parametrize("name", ["min_ppv", "min_npv", "max_flagged_share"])
def test_at_a_prevalence_the_bounds_on_both_rates_go_through_bayes_rule(name):
    (low, high), (_, alarms) = (
        stats.binomtest(*counts).proportion_ci(0.95) for counts in ((800, 1000), (50, 1000))
    )
    limit, step = {
        "min_ppv": (0.1 * (cut := stats.beta.ppf(0.025, 799, 202)) / (0.1 * cut + 0.9 * alarms), 1),
        "min_npv": (0.9 * (1 - alarms) / (0.9 * (1 - alarms) + 0.1 * (1 - low)), 1),
        "max_flagged_share": (0.1 * high + 0.9 * alarms, -1),
    }[name]
    inside, outside = (
        rated([200, 800], [950, 50], prevalence=0.1, **{name: limit + step * by})
        for by in (-1e-6, 1e-6)
    )
    assert (inside.guaranteed.threshold, inside.guaranteed_note) == (2, None)
    assert outside.in_sample.threshold == 2 and outside.guaranteed_note


@pytest.mark.parametrize(
    ("aims", "needed"),
    [
        ({"min_ppv": 0.9}, {"positives": 1 + math.ceil(math.log(0.05 / 4, 0.9))}),
        ({"min_npv": 0.99}, {"negatives": math.ceil(math.log(0.05 / 4, 0.99))}),
        ({"max_flagged_share": 0.01}, {"cases": math.ceil(math.log(0.05, 0.99))}),
        ({"min_ppv": 1}, None),
    ],
    ids=str,
)
def test_too_few_cases_says_how_many_it_takes(aims, needed):
    choice = choose_threshold(np.arange(220) >= 200, np.arange(220), **aims)
    assert (choice.guaranteed, choice.cases_needed) == (None, needed)
    assert choice.guaranteed_note


def test_the_positives_that_it_asks_for_are_enough():
    needed = rated([0, 5], [5000, 0], min_ppv=0.9).cases_needed["positives"]
    choice = choose_threshold(np.arange(5000) < needed, -np.arange(5000), min_ppv=0.9)
    assert choice.guaranteed.counts.tp == needed


@pytest.mark.parametrize("design", ["weight", "cluster"])
def test_no_guarantee_without_independent_equal_cases(design):
    truth, column = np.arange(400) >= 200, {design: 1 + np.arange(400) % 41}
    choice = choose_threshold(truth, np.arange(400), min_ppv=0.8, **column)
    assert choice.guaranteed is None and design in choice.guaranteed_note


def test_a_costly_guarantee_names_the_other_choice_in_the_finding(few_resamples):
    choice = rated([0, 260, 40], [2000, 70, 0], min_ppv=0.8)
    assert finding(choice).startswith("Call a case positive when its score >= 3.")
    assert "a high cost: where score >= 2, sensitivity is 100.0%" in finding(choice)
    assert "Use the guaranteed" not in screen(choice)


def test_a_guarantee_that_flags_nobody_is_no_advice(few_resamples):
    choice = rated([10, 90], [890, 10], max_flagged_share=0.1)
    assert choice.guaranteed.threshold == "nobody"
    assert finding(choice).startswith("Call a case positive when its score >= 2.")
    assert "no useful guarantee" in finding(choice)


def test_a_count_of_flagged_cases_is_not_called_guaranteed(few_resamples):
    choice = rated([10, 90], [890, 10], max_flagged=100, min_ppv=0.7)
    assert "it has PPV at least 70%, with" in screen(choice)
    assert "not guaranteed: at most 100 cases flagged" in screen(choice)


def test_a_billion_cases_in_a_few_rows():
    choice = rated([10**7, 10**7, 8 * 10**7], [8 * 10**8, 9 * 10**7, 10**7], min_ppv=0.888)
    assert choice.guaranteed.threshold == 3
