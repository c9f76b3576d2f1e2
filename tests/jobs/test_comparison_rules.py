"""The rules of docs/compare.md for a comparison, against formulas and SciPy."""

import math
import re

import numpy as np
import pytest
from scipy import optimize, stats

from sensspec import ConfusionMatrix, TwoByTwo, compare, roc, two_by_two
from tests.jobs import formulas
from tests.jobs.formulas import limits_of, z_of


def table(tp, tn, positives=1000, negatives=1000):
    return TwoByTwo(tp=tp, fn=positives - tp, tn=tn, fp=negatives - tn)


def decided(models, **aims):
    """The choice, which must not depend on the order of the models."""
    results = [compare(dict(order), **aims) for order in (models.items(), reversed(models.items()))]
    (outcome,) = {(each.preferred, each.conclusive) for each in results}
    return outcome


def screen(result):
    return " ".join(str(result).split())


def codes(result):
    return [each.code for each in result.warnings]


def paired(positives, negatives, **options):
    """Compare by the counts that both models flag, that a alone does, b alone, and neither."""
    calls = {"a": [1, 1, 0, 0] * 2, "b": [1, 0, 1, 0] * 2}
    return compare([1] * 4 + [0] * 4, calls, frequency=[*positives, *negatives], **options)


@pytest.mark.parametrize("level", [0.95, 0.8])
@pytest.mark.parametrize(("x1", "n1", "x2", "n2"), [(45, 50, 20, 30), (1, 4, 5, 9), (0, 9, 4, 40)])
def test_unpaired_rates_get_the_score_interval_and_fishers_test(x1, n1, x2, n2, level):
    result = compare({"a": table(x1, 9, n1, 10), "b": table(x2, 9, n2, 10)}, level=level)
    found, counts = result.differences[0].measures["sensitivity"], [[x1, n1 - x1], [x2, n2 - x2]]
    expected = formulas.miettinen_nurminen(x1, n1, x2, n2, level)
    assert limits_of(found) == pytest.approx(expected, abs=1e-6)
    pearson = stats.chi2_contingency(counts, correction=False).statistic
    assert found.p == pytest.approx(stats.chi2.sf(pearson * (n1 + n2 - 1) / (n1 + n2), 1))
    assert found.p_exact == pytest.approx(stats.fisher_exact(counts).pvalue)


@pytest.mark.parametrize("level", [0.95, 0.8])
def test_paired_rates_get_tangos_interval_and_mcnemars_tests(level):
    result = paired([60, 14, 5, 21], [9, 8, 8, 175], priority="accuracy", level=level)
    cases = {"sensitivity": (14, 5, 100), "specificity": (8, 8, 200), "accuracy": (22, 13, 300)}
    for name, (gains, losses, n) in cases.items():
        found = result.differences[0].measures[name]
        assert limits_of(found) == pytest.approx(formulas.tango(gains, losses, n, level), abs=1e-6)
        assert found.p == pytest.approx(stats.chi2.sf((gains - losses) ** 2 / (gains + losses), 1))
        assert found.p_exact == pytest.approx(stats.binomtest(gains, gains + losses).pvalue)


def test_clustered_rates_get_tangos_interval_on_the_effective_size():
    rng, cluster = np.random.default_rng(0), np.arange(400) // 10
    truth = np.arange(400) % 10 < 6
    a, b = (rng.random(400) < rng.beta(k, 2, 40)[cluster] for k in (6, 3))
    result = compare(truth, {"a": a, "b": b}, cluster=cluster, level=0.9, conventional=True)
    found, change = result.differences[0].measures["sensitivity"], (1 * a - b)[truth]
    n = formulas.effective_size(change, 0.9, cluster=cluster[truth])
    expected = formulas.tango((change > 0).mean() * n, (change < 0).mean() * n, n, 0.9)
    assert limits_of(found) == pytest.approx(expected, abs=1e-6)
    assert found.p_exact is None


@pytest.mark.parametrize("prevalence", [None, 0.05])
def test_a_difference_in_cost_combines_the_limits_of_the_two_error_rates(prevalence):
    """MOVER (Zou and Donner 2008), whose p is one minus the level at which a limit is zero."""
    p = prevalence or 1 / 3
    weights, values = np.array([6 * p, 2 * (1 - p)]), np.array([-9 / 100, -3 / 200])

    def limits(level):
        ends = np.array([formulas.tango(5, 14, 100, level), formulas.tango(7, 10, 200, level)]).T
        below, above = (math.hypot(*(weights * (end - values))) for end in ends)
        return weights @ values - below, weights @ values + above

    aims = {"cost_fn": 6, "cost_fp": 2, "prevalence": prevalence, "level": 0.9}
    result = paired([60, 14, 5, 21], [9, 7, 10, 174], **aims)
    found = result.differences[0].measures["expected_cost"]
    assert found.value == pytest.approx(weights @ values)
    assert limits_of(found) == pytest.approx(limits(0.9), abs=1e-6)
    assert limits(1 - found.p)[1] == pytest.approx(0, abs=1e-6)


def test_a_clustered_difference_in_cost_is_at_the_prevalence():
    rng, truth = np.random.default_rng(0), np.arange(400) % 2 == 0
    a, b = (truth ^ (rng.random(400) < wrong) for wrong in (0.1, 0.3))
    aims = {"cost_fn": 6, "cost_fp": 2, "prevalence": 0.05}
    result = compare(truth, {"a": a, "b": b}, cluster=np.arange(400) // 4, **aims)
    found, gain = result.differences[0].measures["expected_cost"], 1 * a - b
    assert found.value == pytest.approx(-0.3 * gain[truth].mean() + 1.9 * gain[~truth].mean())
    assert found.lower < found.value < found.upper


@pytest.mark.parametrize("pairing", [True, False])
@pytest.mark.parametrize("priority", ["youden", "ppv"])
def test_drawn_differences_are_near_the_normal_ones_in_large_samples(priority, pairing):
    """The delta method, on the shares of each class that the two models flag."""
    counts = np.array([[3000, 540, 460, 1000], [500, 390, 410, 3700]])
    calls = np.array([[1, 1, 0, 0], [1, 0, 1, 0]])
    (se, fpr), aims = counts @ calls.T / 5000, {"prevalence": 0.1, "level": 0.8}
    if priority == "youden":
        values, slopes = se - fpr, np.array([[1, 1], [-1, -1]])
    else:
        values, slopes = se / (se + 9 * fpr), np.array([9 * fpr, -9 * se]) / (se + 9 * fpr) ** 2
    variance = 0
    for cases, slope in zip(counts, slopes * [1, -1], strict=True):
        covariance = np.cov(calls, fweights=cases) / 5000
        variance += slope @ (covariance if pairing else covariance * np.eye(2)) @ slope
    value, error = values[0] - values[1], math.sqrt(variance)

    if pairing:
        result = paired(*counts, priority=priority, **aims)
    else:
        models = {"a": table(3540, 4110, 5000, 5000), "b": table(3460, 4090, 5000, 5000)}
        result = compare(models, priority=priority, **aims)
    found = result.differences[0].measures[priority]
    assert found.value == pytest.approx(value)
    assert limits_of(found) == pytest.approx(stats.norm.interval(0.8, value, error), abs=error / 12)
    assert found.p == pytest.approx(2 * stats.norm.sf(value / error), rel=0.2)


def two_scores():
    rng, truth = np.random.default_rng(7), np.arange(200) < 80
    shared = rng.normal(size=200)
    return truth, {n: truth * x + shared + rng.normal(size=200) for n, x in [("a", 2), ("b", 1)]}


@pytest.mark.parametrize("resolution", [None, 0.25])
def test_a_difference_in_auc_is_delongs_widened_by_the_pairs_within_a_bin(resolution):
    truth, scores = two_scores()
    scores = {name: (np.floor(score * 4) + 0.5) / 4 for name, score in scores.items()}
    a, b = (formulas.wins(truth, score) for score in scores.values())
    value, variance = formulas.delong(a - b)
    bias = ((a == 0.5).mean() + (b == 0.5).mean()) / 2 if resolution else 0
    result = compare(truth, score=scores, resolution=resolution, level=0.8)
    found, reach = result.differences[0].measures["auc"], z_of(0.8) * math.sqrt(variance) + bias
    assert limits_of(found) == pytest.approx((value - reach, value + reach))
    assert found.p == pytest.approx(2 * stats.norm.sf((value - bias) / math.sqrt(variance)))


def test_unpaired_aucs_add_their_variances():
    truth, scores = two_scores()
    (a, b), variances = zip(
        *(formulas.delong(formulas.wins(truth, score)) for score in scores.values()), strict=True
    )
    result = compare({name: roc(truth, score) for name, score in scores.items()})
    expected = stats.norm.interval(0.95, a - b, math.sqrt(sum(variances)))
    assert limits_of(result.differences[0].measures["auc"]) == pytest.approx(expected)


@pytest.mark.parametrize("sign", [1, -1])
def test_aucs_with_no_variance_combine_their_own_intervals(sign):
    truth = np.arange(30) < 12
    scores = dict([("perfect", truth * 1.0), ("constant", np.ones(30))][::sign])

    def limits(level):
        perfect, constant = (formulas.newcombe(auc, 12, 18, level) for auc in (1, 0.5))
        return 0.5 - math.hypot(1 - perfect[0], constant[1] - 0.5), 1 - constant[0]

    found = compare(truth, score=scores, level=0.9).differences[0].measures["auc"]
    assert limits_of(found) == pytest.approx(sorted(sign * end for end in limits(0.9)))
    level = optimize.brentq(lambda level: limits(level)[0], 0.5, 1 - 1e-9)
    assert found.p == pytest.approx(1 - level, rel=1e-3)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_difference_in_auc_stays_within_one(sign):
    truth, score = [0, 0, 0, 1, 1, 1], sign * np.array([1, 2, 4, 3, 5, 6])
    found, symmetric = (
        compare(truth, score={"a": score, "b": -score}, auc_interval=name)
        .differences[0]
        .measures.auc
        for name in ("auto", "delong")
    )
    assert limits_of(symmetric)[sign > 0] == sign
    assert -1 <= found.lower < found.value < found.upper <= 1


A = np.array([[900, 60, 40], [70, 380, 50], [30, 50, 170]])
B = np.array([[880, 70, 50], [80, 365, 55], [40, 50, 160]])


def matrix(counts):
    return ConfusionMatrix(counts, rows="truth", labels=["x", "y", "z"])


def test_holms_family_is_one_measure_over_all_pairs_and_classes():
    result = compare({"a": matrix(A), "b": matrix(B), "c": matrix(B + 40)})
    for name in ("sensitivity", "specificity"):
        for overall, size in [(False, 9), (True, 3)]:
            family = [d.measures[name] for d in result.differences if (d.label is None) == overall]
            assert len(family) == size
            assert [x.p_adjusted for x in family] == pytest.approx(
                formulas.holm([x.p for x in family])
            )


@pytest.mark.parametrize("pairing", [True, False])
def test_a_difference_in_a_macro_average_is_near_the_normal_one(pairing):
    rng, truth = np.random.default_rng(1), np.repeat([0, 1, 2], [1500, 900, 600])
    luck = rng.random(3000)
    calls = {
        name: np.where(luck + rng.normal(0, 0.1, 3000) < right, truth, (truth + 1) % 3)
        for name, right in [("a", 0.8), ("b", 0.76)]
    }
    a, b = (1.0 * (call == truth) for call in calls.values())
    aims = {"priority": "sensitivity", "level": 0.8}
    if pairing:
        result = compare(truth, calls, **aims)
        accuracy = formulas.tango((a > b).sum(), (a < b).sum(), 3000, 0.8)
    else:
        counts = {n: np.bincount(3 * truth + call, minlength=9) for n, call in calls.items()}
        result = compare({n: matrix(each.reshape(3, 3)) for n, each in counts.items()}, **aims)
        accuracy = formulas.miettinen_nurminen(a.sum(), 3000, b.sum(), 3000, 0.8)
    classes, parts = [truth == k for k in range(3)], [a - b] if pairing else [a, b]
    value = np.mean([(a - b)[at].mean() for at in classes])
    error = math.sqrt(sum(part[at].var() / at.sum() for at in classes for part in parts)) / 3
    (found,) = (each.measures for each in result.differences if each.label is None)
    assert limits_of(found["accuracy"]) == pytest.approx(accuracy, abs=1e-6)
    assert found["sensitivity"].value == pytest.approx(value)
    expected = stats.norm.interval(0.8, value, error)
    assert limits_of(found["sensitivity"]) == pytest.approx(expected, abs=error / 7)
    assert (result.preferred, result.conclusive) == ("a", True)


@pytest.mark.parametrize(
    ("rivals", "aims", "expected"),
    [
        ([(800, 900)], {}, ("a", True)),
        ([(900, 800)], {}, ("a", True)),
        ([(890, 890)], {}, ("a", False)),
        ([(900, 900)], {}, (None, False)),
        ([(800, 901)], {}, (None, False)),
        ([(800, 900), (900, 800)], {}, ("a", True)),
        ([(800, 900), (899, 900)], {}, ("a", False)),
        ([(800, 900), (800, 950)], {}, (None, False)),
        ([(800, 990)], {"priority": "sensitivity"}, ("a", True)),
        ([(800, 990)], {"priority": "fnr"}, ("a", True)),
        ([(890, 500)], {"priority": "sensitivity"}, ("a", False)),
        ([(900, 500)], {"priority": "sensitivity"}, ("a", False)),
        ([(800, 990)], {"cost_fn": 9, "cost_fp": 1}, ("a", True)),
        ([(800, 990)], {"cost_fn": 9, "cost_fp": 1, "prevalence": 0.01}, ("0", True)),
        ([(800, 990)], {"priority": "accuracy", "prevalence": 0.01}, ("0", True)),
        (
            [(990, 700), (800, 950)],
            {"priority": "sensitivity", "min_specificity": 0.8},
            ("a", True),
        ),
        ([(800, 990)], {"min_sensitivity": 0.895}, ("a", True)),
        ([(890, 500)], {"min_sensitivity": 0.895}, ("a", False)),
        ([(890, 500)], {"min_sensitivity": 0.895, "min_specificity": 0.8}, ("a", True)),
        ([(800, 990), (890, 500)], {"min_sensitivity": 0.895}, ("a", False)),
        ([(990, 700)], {"max_flagged": 1000}, ("a", True)),
        ([(800, 990)], {"min_sensitivity": 0.95}, (None, False)),
    ],
)
def test_who_is_preferred_and_whether_that_is_established(rivals, aims, expected):
    """Among a thousand cases, ten hits more are chance and a hundred are not."""
    models = {"a": table(900, 900)} | {str(i): table(*each) for i, each in enumerate(rivals)}
    assert decided(models, **aims) == expected


def test_a_lead_that_holms_adjustment_takes_away_is_not_established():
    p = stats.chi2_contingency([[900, 100], [870, 130]], correction=False).pvalue
    assert 0.025 < p < 0.05
    models = {"a": table(900, 900), "b": table(870, 900)}
    assert decided(models, priority="sensitivity") == ("a", True)
    assert decided(models, priority="sensitivity", level=0.99) == ("a", False)
    models["c"] = table(870, 800)
    assert decided(models, priority="sensitivity") == ("a", False)
    assert decided(models, priority="sensitivity", level=0.85) == ("a", True)


def test_a_model_whose_priority_is_undefined_is_not_preferred():
    assert decided({"mute": table(0, 1000), "a": table(900, 900)}, priority="ppv") == ("a", False)


def test_the_auc_can_decide_against_the_thresholds():
    truth, scores = two_scores()
    result = compare(truth, score=scores, threshold=[9, 0.5], priority="auc")
    assert (result.preferred, result.conclusive) == ("a", True)
    assert "does better" not in screen(result)
    same = {"a": truth * 1.0, "b": truth * 1.0}
    assert compare(truth, score=same, threshold=[1, 0], priority="auc").preferred is None


def test_the_break_even_ratio_is_at_the_prevalence():
    models = {"a": table(900, 700), "b": table(850, 900)}
    assert compare(models, prevalence=0.2).break_even_cost_ratio == pytest.approx(0.16 / 0.01)
    for rival in (table(900, 900), table(850, 700), table(850, 600)):
        assert compare(models | {"b": rival}).break_even_cost_ratio is None


def test_the_worst_missed_requirement_is_told_first():
    """At this prevalence the PPV is 8%, though it is 89% in the sample."""
    aims = {"min_sensitivity": 0.9, "min_ppv": 0.4, "prevalence": 0.01}
    said = screen(compare({"a": table(950, 999), "b": table(800, 900)}, **aims))
    said = said[said.index('"b" does not meet') :]
    assert said.index("PPV") < said.index("sensitivity")


def test_samples_of_different_prevalence_are_weighed_at_the_pooled_one():
    models = {"a": table(90, 720, 100, 900), "b": table(210, 180, 300, 200)}
    p = 400 / 1500
    result = compare(models, priority="accuracy")
    found = result.differences[0].measures["accuracy"]
    assert found.value == pytest.approx(p * (0.9 - 0.7) + (1 - p) * (0.8 - 0.9))
    assert "prevalence_pooled" in codes(result)
    assert "prevalence_pooled" not in codes(compare(models, priority="youden"))
    larger = {"a": models["a"], "b": table(140, 1620, 200, 1800)}
    assert "prevalence_pooled" not in codes(compare(larger, priority="accuracy"))


def mixed(recalls, sizes):
    hits = np.diag(np.round(np.multiply(recalls, sizes)).astype(int))
    return matrix(hits + np.roll(np.diag(sizes) - hits, 1, axis=1))


@pytest.mark.parametrize("recall", [0.4, 0.6, 0.64, 0.68, 0.8])
def test_a_lead_among_classes_is_established_only_if_it_holds_at_the_pooled_mix(recall):
    """The first model is the more accurate as sampled, since it met few of its hard class."""
    sizes = np.array([[1600, 200, 200], [800, 1200, 2000]])
    recalls = np.array([[0.95, 0.9, recall], [0.8, 0.8, 0.8]])
    pooled = sizes.sum(axis=0) / sizes.sum()
    lead = (recalls[0] - recalls[1]) @ pooled
    error = math.sqrt((pooled**2 * recalls * (1 - recalls) / sizes).sum())
    models = {"a": mixed(recalls[0], sizes[0]), "b": mixed(recalls[1], sizes[1])}
    result = compare(models, priority="accuracy")
    assert (result.preferred, result.conclusive) == ("a", lead > z_of(0.95) * error)
    assert ('at the same mix the choice is "b"' in screen(result)) == (lead < 0)
    assert "prevalence_pooled" in codes(result)
    assert "prevalence_pooled" not in codes(compare(models, priority="sensitivity"))


def advice(cuts, **aims):
    """What is said to beat the choice between two scores of 100 positives and 100 negatives.

    At the thresholds 2, 3 and 4, "good" flags 95, 85 and 40 positives, and 40, 10 and 2 negatives.
    At 2, "fair" flags 80 and 20.
    """
    good = np.repeat([1, 2, 3, 4] * 2, [5, 10, 45, 40, 60, 30, 8, 2])
    fair = np.repeat([1, 2] * 2, [20, 80, 80, 20])
    scores = {"good": good, "fair": fair}
    said = screen(compare(np.arange(200) < 100, score=scores, threshold=cuts, **aims))
    pattern = r'But (?:in this sample "(\w+)" does better.*?>= (\d)|calling (\w+ case) positive)'
    return [" ".join(filter(None, found)) for found in re.findall(pattern, said)]


@pytest.mark.parametrize(
    ("cuts", "aims", "expected"),
    [
        ([4, 2], {"priority": "youden"}, ["good 3"]),
        ([3, 2], {"priority": "youden"}, []),
        ([4, 2], {"priority": "sensitivity"}, ["good 3"]),
        ([2, 2], {"priority": "sensitivity"}, []),
        ([3, 2], {"priority": "sensitivity"}, []),
        ([3, 2], {"priority": "lr_positive"}, []),
        ([3, 2], {"priority": "sensitivity", "min_specificity": 0.5}, ["good 2"]),
        ([3, 2], {"priority": "sensitivity", "min_specificity": 0.7}, []),
        ([4, 2], {"min_sensitivity": 0.7}, ["good 3"]),
        ([3, 2], {}, []),
        ([3, 2], {"cost_fn": 3, "cost_fp": 1}, []),
        ([3, 2], {"cost_fn": 5, "cost_fp": 1}, ["good 2"]),
        ([3, 2], {"cost_fn": 8, "cost_fp": 1}, ["every case", "good 2"]),
        ([3, 2], {"cost_fn": 20, "cost_fp": 1}, ["every case"]),
        ([3, 2], {"cost_fn": 1, "cost_fp": 10}, ["no case", "good 4"]),
        ([3, 2], {"cost_fn": 1, "cost_fp": 1, "prevalence": 0.01}, ["no case"]),
    ],
)
def test_what_would_do_better_than_the_choice(cuts, aims, expected):
    assert advice(cuts, **aims) == expected


@pytest.mark.parametrize(
    ("aims", "expected"),
    [
        ({"cost_fn": 5.9, "cost_fp": 1}, ["good 2"]),
        ({"cost_fn": 6.1, "cost_fp": 1}, ["every case", "good 2"]),
        ({"cost_fn": 12.1, "cost_fp": 1}, ["every case"]),
        ({"cost_fn": 1, "cost_fp": 19.9}, ["no case", "good 4"]),
        ({"cost_fn": 1, "cost_fp": 20.1}, ["no case"]),
    ],
)
def test_a_threshold_is_named_only_if_it_also_beats_using_no_model(aims, expected):
    """The choice has 15 misses and 10 false alarms. Flagging everyone has 0 and 100."""
    assert advice([3, 2], **aims) == expected


@pytest.mark.parametrize("rival", [[90, 10, 20, 80], [80, 20, 10, 90]])
def test_a_gain_on_one_rate_at_no_cost_to_the_other_is_named(rival):
    """At its other threshold the rival flags 90 and 20, or 80 and 10, against 80 and 20."""
    scores = {
        "a": np.repeat([2, 1, 2, 1], [80, 20, 20, 80]),
        "b": np.repeat([2, 1, 2, 1], rival),
    }
    result = compare(np.arange(200) < 100, score=scores, threshold=[2, 9], priority="sensitivity")
    assert result.preferred == "a"
    assert '"b" does better at another threshold' in screen(result)


def test_a_priority_decides_among_three_and_must_beat_both_others():
    models = {"a": table(900, 700), "b": table(800, 900), "c": table(890, 950)}
    assert decided(models, priority="sensitivity") == ("a", False)


def test_a_clear_loss_does_not_establish_a_choice():
    """The only model that flags few enough cases has the smaller sample, and the larger share."""
    models = {"a": table(45, 25, 50, 50), "b": table(900, 900)}
    assert decided(models, max_flagged=100) == ("a", False)


def test_a_lead_in_any_one_class_establishes_a_model_that_is_nowhere_worse():
    better = np.array([[900, 50, 50], [50, 900, 50], [50, 50, 900]])
    worse = better + np.array([[0, 0, 0], [0, 0, 0], [0, 100, -100]])
    assert decided({"a": matrix(better), "b": matrix(worse)}) == ("a", True)


@pytest.mark.parametrize(
    "weak", [[[10, 5, 5], [0, 50, 0], [0, 0, 50]], [[10, 5, 5], [20, 90, 0], [0, 0, 50]]]
)
def test_one_weak_class_rules_a_model_out(weak):
    assert compare({"a": matrix(A), "b": matrix(weak)}, min_sensitivity=0.6).ruled_out == ("b",)


def test_mixes_differ_though_one_class_keeps_its_share_and_one_aim_is_free_of_them():
    models = {"a": mixed([0.9] * 3, [100, 200, 300]), "b": mixed([0.8] * 3, [300, 200, 100])}
    assert "prevalence_pooled" in codes(compare(models, priority="accuracy", min_sensitivity=0.5))


@pytest.mark.parametrize("scale", [1, 4])
def test_weighting_to_the_pooled_mix_costs_the_precision_that_it_should(scale):
    """The hard class is 2% of the first sample, and 26% of the two together."""
    sizes = scale * np.array([[490, 490, 20], [250, 250, 500]])
    recalls, pooled = np.array([[0.9, 0.9, 0.7], [0.8, 0.8, 0.8]]), sizes.sum(axis=0) / sizes.sum()
    error = math.sqrt((pooled**2 * recalls * (1 - recalls) / sizes).sum())
    models = {"a": mixed(recalls[0], sizes[0]), "b": mixed(recalls[1], sizes[1])}
    sure = (recalls[0] - recalls[1]) @ pooled > z_of(0.95) * error
    assert decided(models, priority="accuracy") == ("a", sure)


def test_a_small_joint_table_is_drawn_with_half_a_case_in_each_cell():
    counts = np.array([[3, 5, 0, 1], [1, 0, 3, 6]])
    rng = np.random.default_rng(0)
    se, fpr = (rng.dirichlet(each + 0.5, 50_000) @ [0, 1, -1, 0] for each in counts)
    found = paired(*counts, priority="youden").differences[0].measures["youden"]
    assert limits_of(found) == pytest.approx(np.quantile(se - fpr, [0.025, 0.975]), abs=0.03)


def test_a_p_from_draws_is_never_zero():
    result = compare({"a": table(900, 900), "b": table(500, 500)}, priority="f1")
    assert 0 < result.differences[0].measures["f1"].p < 0.001


@pytest.mark.parametrize("clusters", [1, 2])
@pytest.mark.parametrize("name", ["f1", "auc", "kappa"])
def test_a_difference_needs_two_clusters_for_an_interval(name, clusters):
    truth, scores = two_scores()
    inputs = {"score": scores, "threshold": 0.5}
    if name == "kappa":
        truth = np.arange(200) % 3
        inputs = {"prediction": {n: np.where(s > 0, truth, 0) for n, s in scores.items()}}
    result = compare(truth, cluster=np.arange(200) % clusters, priority=name, **inputs)
    found = result.differences[-1].measures[name]
    assert [math.isnan(x) for x in (found.lower, found.p)] == [clusters == 1] * 2


def test_a_weighted_table_gets_no_exact_test_against_a_plain_one():
    weighted = two_by_two([1, 1, 0, 0], [1, 0, 1, 0], frequency=[40, 9, 9, 40], weight=[1, 2, 1, 2])
    result = compare({"a": weighted, "b": table(900, 900)})
    assert result.differences[0].measures["sensitivity"].p_exact is None


def test_a_figure_of_many_models_draws_the_best():
    figure = pytest.importorskip("matplotlib.figure").Figure()
    truth, noise = np.arange(200) < 100, np.random.default_rng(0).normal(size=200)
    scores = {f"m{i}": noise + truth * i / 4 for i in range(10)}
    compare(truth, score=scores).plot("roc", ax=figure.subplots())
    texts = " ".join(x.get_text() for x in figure.findobj(lambda x: hasattr(x, "get_text")))
    assert set(re.findall(r"m\d", texts)) == set(list(scores)[2:])


@pytest.mark.parametrize(("n", "lead"), [(10**6, 1_000), (10**10, 10**5)])
def test_fishers_test_of_huge_counts_is_the_normal_one(n, lead):
    hits = 7 * n // 10
    result = compare({"a": table(hits + lead, 9, n, 10), "b": table(hits, 9, n, 10)})
    expected = 2 * stats.norm.sf(lead / math.sqrt(2 * n * 0.7 * 0.3))
    assert result.differences[0].measures["sensitivity"].p_exact == pytest.approx(expected, 0.01)


def test_equal_models_have_a_p_of_1_and_every_difference_has_the_level():
    truth, scores = two_scores()
    for aims in ({"cost_fn": 2, "cost_fp": 1}, {"priority": "f1"}):
        for other in "ab":
            score = {"first": scores["a"], "second": scores[other]}
            result = compare(truth, score=score, threshold=0.5, level=0.8, **aims)
            found = result.differences[0].measures.values()
            assert {each.level for each in found} == {0.8}
            assert other == "b" or {each.p for each in found} == {1}


def test_one_cluster_still_gives_the_difference():
    found = paired([6, 3, 1, 0], [1, 1, 1, 7], cluster=[0] * 8).differences[0].measures
    assert found["sensitivity"].value == pytest.approx(0.2)


def test_a_resolution_widens_a_difference_that_has_no_variance():
    """Every pair of the constant score is tied, so its AUC could be anything from 0 to 1."""
    truth = np.arange(30) < 12
    scores = {"constant": np.ones(30), "perfect": truth * 1.0}
    found = compare(truth, score=scores, resolution=0.1).differences[0].measures["auc"]
    assert (found.lower, found.p) == (-1, 1) and found.upper > 0
