"""Figures and verdicts at the edges, against values from outside."""

import itertools
import math

import mpmath
import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import average_precision_score, precision_score

from sensspec import ConfusionMatrix, TwoByTwo, check, compare, metrics, report, roc
from sensspec.stats import distributions
from sensspec.stats.differences import fisher_p
from tests.answers.screens import codes, finding, screen

TRUTH = [0] * 98 + [1, 2]
DUMMY, REAL = [0] * 100, [1, 2] + [0] * 96 + [1, 2]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("average", ["macro", "weighted"])
def test_a_class_that_is_never_predicted_counts_against_the_average(average):
    expected = precision_score(TRUTH, DUMMY, average=average)
    with pytest.warns(metrics.UndefinedMetricWarning, match="1 and 2, and counts as 0"):
        assert metrics.ppv_score(TRUTH, DUMMY, average=average) == pytest.approx(expected)
    found = report(TRUTH, DUMMY).averages[average]["ppv"]
    assert found.value == pytest.approx(expected)
    assert found.lower <= found.value <= found.upper
    assert "counts 2 of 3 classes as 0" in found.note


@pytest.mark.filterwarnings("ignore")
def test_a_class_that_is_always_predicted_counts_against_the_npv():
    assert metrics.npv_score(TRUTH, DUMMY, average="macro") == pytest.approx((0 + 0.99 + 0.99) / 3)
    assert report(TRUTH, DUMMY).averages["macro"]["npv"].value == pytest.approx(0.66)


@pytest.mark.parametrize("priority", ["ppv", "npv", "fdr", "f1", "lr_positive", "dor"])
def test_a_constant_is_not_preferred_to_a_real_model(priority):
    assert compare(TRUTH, {"dummy": DUMMY, "real": REAL}, priority=priority).preferred == "real"
    assert check(TRUTH, DUMMY, min_ppv=0.1, on_estimate=True).verdict == "fail"


@pytest.mark.parametrize("average", ["macro", "micro", "weighted"])
def test_labels_that_no_row_has_earn_nothing(average):
    with pytest.warns(metrics.UndefinedMetricWarning, match="no row has"):
        assert math.isnan(metrics.specificity_score(TRUTH, REAL, labels=[7, 8], average=average))
    expected = metrics.specificity_score(TRUTH, DUMMY, average=average)
    with pytest.warns(metrics.UndefinedMetricWarning, match="undefined for 7"):
        found = metrics.specificity_score(TRUTH, DUMMY, labels=[0, 1, 2, 7], average=average)
    assert found == pytest.approx(expected)
    averages = report(TRUTH, DUMMY, labels=[0, 1, 2, 7]).averages
    assert averages[average]["specificity"].value == pytest.approx(expected)


def test_a_stray_label_gains_a_model_nothing_over_its_rival():
    truth, fair = list("aabbcc") * 20, list("abbcca") * 20
    stray = ["junk", *fair[1:]]
    assert (
        compare(truth, {"fair": fair, "stray": stray}, priority="specificity").preferred == "fair"
    )


def drawn(seed, size=400, shift=1.5):
    rng = np.random.default_rng(seed)
    truth = rng.random(size) < 0.4
    return (
        truth,
        rng.normal(shift * truth),
        rng.normal(0.5 * shift * truth),
        rng.integers(3, size=size),
    )


def holds(estimate, value):
    return estimate.lower <= value <= estimate.upper


@pytest.mark.slow
@pytest.mark.parametrize("design", ["plain", "weight", "cluster"])
@pytest.mark.parametrize("step", [2, 100])
@pytest.mark.parametrize("direction", ["higher", "lower"])
def test_every_interval_at_a_resolution_holds_the_exact_figure(direction, step, design):
    truth, a, b, site = drawn(1, 4000)
    a, b = (10 + each if direction == "higher" else 10 - each for each in (a, b))
    given = {"weight": {"weight": 1 + site}, "cluster": {"cluster": np.arange(4000) // 5}}
    shared = {"direction": direction, **given.get(design, {})}
    exact, coarse = (
        report(truth, score=a, by=site, partial_specificity=(0.8, 1), resolution=each, **shared)
        for each in (None, step)
    )
    assert "coarse_resolution" in codes(coarse)
    for fine, rough in zip([exact, *exact.groups], [coarse, *coarse.groups], strict=True):
        for name, estimate in rough.measures.items():
            assert holds(estimate, fine.measures[name].value) or "clustered" in estimate.note, name
        for best, found in zip(fine.operating_points, rough.operating_points, strict=True):
            free = "sensitivity" if best.fixed == "specificity" else "specificity"
            assert found.measures[free].upper >= best.measures[free].value
    exact, coarse = (
        compare(truth, score={"a": a, "b": b}, resolution=each, **shared)
        .differences[0]
        .measures.auc
        for each in (None, step)
    )
    assert holds(coarse, exact.value)
    assert (coarse.p < 0.05) == (not holds(coarse, 0))


def test_groups_do_not_differ_because_one_falls_into_a_single_bin():
    truth, score, _, _ = drawn(2, 2000, shift=3)
    both = np.concatenate([score, 0.5 + score / 100])
    found = report(
        np.tile(truth, 2), score=both, by=np.repeat(["wide", "narrow"], 2000), resolution=1
    )
    difference = found.group_differences["auc"]
    assert difference.gap.value > 0.4
    assert difference.p > 0.05 and holds(difference.gap, 0) and not difference.worse


def test_the_averaged_aucs_allow_for_a_resolution():
    rng = np.random.default_rng(3)
    truth = rng.integers(3, size=3000)
    scores = {label: rng.random(3000) / 4 + (truth == label) / 5 for label in range(3)}
    exact, coarse = (report(truth, class_score=scores, resolution=step) for step in (None, 0.4))
    assert holds(coarse.measures.auc, exact.measures.auc.value)
    for kind, averages in coarse.averages.items():
        assert holds(averages["auc"], exact.averages[kind]["auc"].value)


def test_a_fine_resolution_is_not_warned_of_and_the_advised_one_is_fine():
    truth, score, _, _ = drawn(4)
    advice = report(truth, score=score, resolution=2).warnings[0].message
    step = float(advice.split("resolution=")[1].split(",")[0])
    assert "coarse_resolution" not in codes(report(truth, score=score, resolution=step))


def binomial_at_most(hits, trials, chance):
    """By adding up the terms, in 40 digits."""
    with mpmath.workdps(40):
        chance = mpmath.mpf(chance)
        term = total = (1 - chance) ** trials
        for k in range(1, hits + 1):
            term *= (trials - k + 1) * chance / (k * (1 - chance))
            total += term
        return float(total)


@pytest.mark.parametrize("level", [0.9, 0.999999])
@pytest.mark.parametrize("cases", [10**4, 10**8, 10**9, 10**10, 10**15])
@pytest.mark.parametrize("errors", [1, 40, 998, 999, 1000, 1001])
@pytest.mark.slow
def test_exact_limits_leave_their_tails(errors, cases, level):
    table, tail = TwoByTwo(fp=errors, tn=cases - errors), (1 - level) / 2
    rate = table.fpr(level=level, interval="clopper-pearson")
    assert binomial_at_most(errors, cases, rate.upper) == pytest.approx(tail, rel=1e-6)
    assert 1 - binomial_at_most(errors - 1, cases, rate.lower) == pytest.approx(tail, rel=1e-6)
    mirror = table.specificity(level=level, interval="clopper-pearson")
    assert [mirror.lower, mirror.upper] == pytest.approx(
        [1 - rate.upper, 1 - rate.lower], abs=1e-12
    )
    jeffreys = table.fpr(level=level, interval="jeffreys")
    assert rate.lower < jeffreys.lower < jeffreys.upper < rate.upper
    at_least = distributions.binomial_tail(errors + 1, cases, errors / cases)
    assert at_least == pytest.approx(1 - binomial_at_most(errors, cases, errors / cases), rel=1e-8)


@pytest.mark.parametrize("cases", [10**9, 10**12, 10**15])
def test_exact_limits_of_huge_counts_are_the_normal_ones(cases):
    found = TwoByTwo(tp=3 * cases, fn=cases).sensitivity(interval="clopper-pearson")
    reach = 1.959964 * math.sqrt(0.75 * 0.25 / (4 * cases))
    assert [0.75 - found.lower, found.upper - 0.75] == pytest.approx([reach] * 2, rel=2e-3)


@pytest.mark.parametrize("tail", [0.4, 0.025, 1e-6, 1e-14])
@pytest.mark.parametrize("df", [1, 2, 7, 1000, 10**5, math.inf])
def test_normal_and_t_tails(df, tail):
    level = 1 - 2 * tail
    z = mpmath.mpf(distributions.critical_value(level, df))
    with mpmath.workdps(40):
        both = (
            mpmath.erfc(z / mpmath.sqrt(2))
            if math.isinf(df)
            else mpmath.betainc(df / 2, 0.5, 0, df / (df + z * z), regularized=True)
        )
    assert float(both) == pytest.approx(1 - level, rel=1e-7)
    assert distributions.two_sided_p(float(z), df) == pytest.approx(float(both), rel=1e-7)


@pytest.mark.parametrize(
    ("df", "ratio"), list(itertools.product([1, 2, 99, 9999], [0.001, 1, 1.1, 40]))
)
def test_chi_square_tails(df, ratio):
    expected = float(mpmath.gammainc(df / 2, df * ratio / 2, regularized=True))
    assert distributions.chi_square_p(df * ratio, df) == pytest.approx(
        expected, rel=1e-7, abs=1e-300
    )


@pytest.mark.parametrize(
    "table",
    [(0, 8, 90, 100), (1, 2, 900, 1000), (999, 10**9, 1200, 10**9), (5000, 10**4, 5200, 10**4)],
)
def test_fishers_lower_tail(table):
    x1, n1, x2, n2 = table
    expected = stats.hypergeom.cdf(x1, n1 + n2, x1 + x2, n1)
    assert fisher_p(*table, lower_tail=True) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("positives", [20, 200, 20_000])
def test_one_pair_out_of_order_barely_moves_average_precision(positives):
    truth, score, counts = [0, 1, 0, 1], [1, 2, 3, 4], [2 * positives - 1, 1, 1, positives - 1]
    found = roc(truth, score, frequency=counts).average_precision()
    assert found.value == pytest.approx(average_precision_score(truth, score, sample_weight=counts))
    wilson_at_one = positives / (positives + 1.959964**2)
    assert found.lower == pytest.approx(wilson_at_one, abs=0.5 / positives)


@pytest.mark.parametrize("method", ["auto", "delong", "bootstrap"])
@pytest.mark.parametrize("positives", [1, 2, 3])
def test_no_method_passes_a_gate_on_a_handful_of_positives(method, positives):
    score = [*range(50), *(40.5 + np.arange(positives))]
    result = check([0] * 50 + [1] * positives, score=score, auc_interval=method, min_auc=0.6)
    assert result.verdict == "inconclusive"


def test_a_group_is_not_measured_but_the_whole_fails():
    rows = {"y": [1] * 99 + [0] * 198, "site": ["A"] * 198 + ["B"] * 99, "id": range(297)}
    rows["p"] = rows["s"] = rows["y"]
    for aim in (
        {"prediction": "p", "min_sensitivity": 0.5, "on_estimate": True},
        {"prediction": "p", "min_ppv": 0.5},
        {"score": "s", "min_auc": 0.5},
        {"prediction": "p", "baseline": rows, "id": "id", "margin": 0.2},
    ):
        result = check("y", data=rows, by="site", **aim)
        assert result.verdict == "inconclusive"
        assert "not measured" in screen(result)
    nobody = check([1, 0, 1, 0], [0] * 4, by=list("AABB"), min_ppv=0.5)
    assert [each.verdict for each in nobody.requirements] == ["fail", "fail"]


@pytest.mark.parametrize("aim", [{"min_ppv": 0.7}, {"min_npv": 0.95}, {"max_flagged_share": 0.3}])
def test_a_requirement_does_not_reward_a_sample_for_its_prevalence(aim):
    rare, common = TwoByTwo(tp=90, fn=10, fp=90, tn=810), TwoByTwo(tp=450, fn=50, fp=50, tn=450)
    result = compare({"rare": rare, "common": common}, **aim)
    assert "prevalence_pooled" in codes(result)
    assert len(result.ruled_out) in (0, 2)
    assert not result.conclusive
    assert "cannot be compared" in screen(compare({"rare": rare, "common": common}))


def test_nor_for_its_mix_of_classes():
    rates = np.array([[95, 3, 2], [20, 60, 20], [20, 20, 60]])
    easy, hard = (
        ConfusionMatrix(rates * np.c_[mix], rows="truth") for mix in ([8, 1, 1], [1, 4, 5])
    )
    result = compare({"easy": easy, "hard": hard}, priority="accuracy")
    assert not result.conclusive
    assert "at the same mix the choice is none" in finding(result)
    better = ConfusionMatrix(
        np.array([[95, 3, 2], [2, 96, 2], [2, 3, 95]]) * np.c_[[8, 1, 1]], rows="truth"
    )
    assert compare({"better": better, "hard": hard}, priority="accuracy").conclusive
