"""The rules of docs/methods/designs.md for what a weighted or clustered sample may lack."""

import math

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

import sensspec
from sensspec.stats.methods import method_of
from tests.jobs import formulas
from tests.jobs.formulas import limits_of


def words(result):
    return " ".join(str(result).split())


def positives(hit, job=sensspec.report, **options):
    return job(np.ones(len(hit), bool), hit, **options)


def test_a_weighted_rate_allows_for_three_quarters_of_its_heaviest_case():
    hit, weight = np.arange(200) >= 10, np.where(np.arange(200) >= 190, 20.0, 1.0)
    rate, size = 380 / 390, formulas.effective_size(hit, 0.95, weight)
    found = positives(hit, weight=weight).measures.sensitivity
    lower = formulas.with_unseen_miss(rate, rate * (1 - rate) / size, 15 / 390, 0.025)
    assert (found.lower, found.method) == (pytest.approx(lower), "korn-graubard-unseen")
    assert lower < formulas.clopper_pearson(rate * size, size, 0.025)[0] - 0.05


def test_a_clustered_rate_allows_for_a_harder_cluster_of_a_large_size():
    sizes = np.array([10] * 18 + [60] * 2)
    cluster = np.arange(20).repeat(sizes)
    hit = np.arange(300) % 10 > 0
    hit[[1, 2, 200]] = False
    rate, size = hit.mean(), formulas.effective_size(hit, 0.95, cluster=cluster)
    errors = 1 - formulas.clopper_pearson(rate * size, size, 0.025)[0]
    mass = stats.norm.cdf(stats.norm.ppf(errors) + 0.7) * (sizes**3).sum() / (sizes**2).sum()
    lower = formulas.with_unseen_miss(rate, rate * (1 - rate) / size, mass / 300, 0.025)
    assert positives(hit, cluster=cluster).measures.sensitivity.lower == pytest.approx(lower)


@pytest.mark.parametrize("lean", [0.0, 0.5, 2.0])
def test_the_unseen_cluster_is_larger_where_large_clusters_are_the_hard_ones(lean):
    sizes = np.arange(1, 31) * 20
    rates = 0.05 + 0.1 * lean * sizes / 600 + 0.05 * (np.arange(30) % 2)
    misses = np.round(rates * sizes)
    cluster = np.arange(30).repeat(sizes)
    hit = np.concatenate([np.arange(n) >= k for n, k in zip(sizes, misses, strict=True)])
    z = stats.pearsonr(np.log(sizes), misses / sizes).statistic * math.sqrt(29)
    rate, size = hit.mean(), formulas.effective_size(hit, 0.95, cluster=cluster)
    errors = 1 - formulas.clopper_pearson(rate * size, size, 0.025)[0]
    mass = stats.norm.cdf(stats.norm.ppf(errors) + 0.7) * (sizes**3).sum() / (sizes**2).sum()
    share = mass * min(max(z - 1, 1), 3) / len(hit)
    lower = formulas.with_unseen_miss(rate, rate * (1 - rate) / size, share, 0.025)
    assert positives(hit, cluster=cluster).measures.sensitivity.lower == pytest.approx(lower)
    assert (z > 2) == (lean > 0) and (z > 4) == (lean == 2)


@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize(
    ("lowest", "weights", "verdict"),
    [
        (1.0, (20, 1, 1), "inconclusive"),
        (-0.5, (20, 1, 1), "inconclusive"),  # as if sampled by another test's result
        (1.0, (20, 1, 20), "inconclusive"),  # the rise is only past the last positive
        (1.0, (20, 18, 14), "pass"),
    ],
)
def test_an_auc_allows_for_a_class_with_none_of_its_heavy_cases(
    lowest, weights, verdict, mirrored, direction
):
    """The negatives have these weights at low, middle and top scores; all positives weigh 1."""
    negatives = np.r_[np.linspace(-3, -0.01, 90), np.linspace(0, 1.5, 90)]
    score = np.r_[lowest, np.linspace(1.1, 4, 59), negatives]
    truth, weight = np.arange(240) < 60, np.repeat([1.0, *weights], [60, 90, 84, 6])
    if mirrored:
        truth, score = ~truth, -score
    score = score if direction == "higher" else -score
    options = {"score": score, "weight": weight, "direction": direction}
    assert (sensspec.report(truth, **options).measures.auc.lower > 0.9) == (verdict == "pass")
    assert sensspec.report(truth, conventional=True, **options).measures.auc.lower > 0.9
    assert sensspec.check(truth, min_auc=0.9, **options).verdict == verdict


@pytest.mark.parametrize("name", ["sensitivity", "youden"])
@pytest.mark.parametrize(("weight_if_only_b_flags", "shown"), [(1.0, True), (20.0, False)])
def test_a_model_gains_no_lead_from_having_chosen_the_cases(weight_if_only_b_flags, shown, name):
    """All that A flags was reviewed, so it shows no miss. B's flags were too, or one in 20."""
    truth, a, b, cases, weight = np.transpose(
        [
            (1, 1, 1, 380, 1.0),
            (1, 1, 0, 20, 1.0),
            (0, 1, 1, 30, 1.0),
            (0, 1, 0, 3, 1.0),
            (0, 0, 1, 3, weight_if_only_b_flags),
            (0, 0, 0, 900, 20.0),
        ]
    )
    truth, a, b, weight = (each.repeat(cases.astype(int)) for each in (truth, a, b, weight))
    result = sensspec.compare(truth, {"a": a, "b": b}, weight=weight, priority=name)
    found = result.differences[0].measures[name]
    assert found.value > 0.04
    assert (found.lower > 0) == (found.p < 0.05) == shown


def test_one_weight_for_each_class_leaves_the_sensitivities_as_they_were():
    truth, missed = np.arange(300) // 100, np.array([10, 12, 13])
    said = (truth + (np.arange(300) % 100 < missed[truth])) % 3
    found = sensspec.report(truth, said, weight=np.where(truth == 2, 50.0, 1.0))
    macro = found.averages["macro"].sensitivity
    assert limits_of(macro) == pytest.approx((0.84, 0.92), abs=0.005)
    for label, misses in enumerate(missed):
        exact = formulas.clopper_pearson(100 - misses, 100, 0.025)
        assert limits_of(found.classes[label].measures.sensitivity) == pytest.approx(
            exact, abs=0.002
        )


def clustered_scores(copies=1):
    rng = np.random.default_rng(0)
    truth = np.arange(600) % 3 == 0
    score = rng.normal(1.5 * truth)
    return truth.repeat(copies), score.repeat(copies), np.arange(600).repeat(copies)


@pytest.mark.parametrize("name", ["average_precision", "partial_auc"])
def test_copies_of_a_case_in_its_cluster_tell_no_more_of_a_curve(name):
    def found(copies, clustered):
        truth, score, case = clustered_scores(copies)
        options = {"cluster": case if clustered else None, "partial_specificity": (0.8, 1)}
        return sensspec.report(truth, score=score, **options).measures[name]

    alone, copied = found(1, False), found(5, True)
    assert limits_of(copied) == pytest.approx(
        limits_of(alone), abs=(alone.upper - alone.lower) / 12
    )


@pytest.mark.slow
def test_a_threshold_is_tried_on_whole_clusters():
    def spread(copies, clustered):
        truth, score, case = clustered_scores(copies)
        options = {"cluster": case if clustered else None, "min_sensitivity": 0.9}
        found = sensspec.choose_threshold(truth, score, **options).out_of_sample["sensitivity"]
        return found.upper - found.lower

    assert spread(9, True) == pytest.approx(spread(1, False), rel=0.15)
    assert spread(9, False) < spread(1, False) / 2


@pytest.mark.parametrize(("clusters", "verdict"), [(6, "inconclusive"), (7, "pass")])
def test_no_model_passes_on_six_clusters(clusters, verdict):
    case = np.arange(100 * clusters)
    result = positives(case % 50 > 0, sensspec.check, cluster=case // 100, min_sensitivity=0.5)
    (found,) = result.requirements
    assert result.verdict == verdict and found.estimate.lower > 0.5
    stopped = ("few_clusters", 7, 700) if clusters == 6 else (None, None, None)
    assert (found.limited_by, found.clusters_needed, found.cases_needed) == stopped
    assert ("There are too few clusters." in words(result)) == (clusters == 6)


def test_clusters_so_uneven_that_they_count_as_under_four_pass_no_model():
    cluster = np.arange(40).repeat([500] * 2 + [5] * 38)
    hit = np.arange(len(cluster)) % 50 > 0
    result = positives(hit, sensspec.check, cluster=cluster, min_sensitivity=0.3)
    assert (result.verdict, result.requirements[0].limited_by) == ("inconclusive", "few_clusters")
    assert f"effective number is {math.floor(1190**2 / (2 * 500**2 + 38 * 25))}" in words(result)


def test_a_model_still_fails_on_few_clusters():
    case = np.arange(500)
    result = positives(case % 2 > 0, sensspec.check, cluster=case // 100, min_sensitivity=0.95)
    assert result.verdict == "fail"


@pytest.mark.parametrize(("floor", "limited_by"), [(0.85, "few_clusters"), (0.89, None)])
def test_clusters_are_blamed_only_where_as_many_independent_cases_would_do(floor, limited_by):
    case = np.arange(400)
    assert 0.85 < formulas.clopper_pearson(360, 400, 0.05)[0] < 0.89
    result = positives(case >= 40, sensspec.check, cluster=case // 20, min_sensitivity=floor)
    (found,) = result.requirements
    assert (found.verdict, found.limited_by) == ("inconclusive", limited_by)
    assert found.cases_needed == 20 * found.clusters_needed
    assert f"{found.clusters_needed:,} clusters like these" in words(result)


@pytest.mark.parametrize(("heaviest", "verdict"), [(21, "pass"), (23, "inconclusive")])
def test_no_model_passes_where_one_case_has_a_tenth_of_the_weight(heaviest, verdict):
    hit, weight = np.arange(200) >= 4, np.r_[np.ones(199), heaviest]
    result = positives(hit, sensspec.check, weight=weight, min_sensitivity=0.5)
    assert result.verdict == verdict
    assert (result.requirements[0].limited_by == "extreme_weights") == (verdict != "pass")
    assert ("no model passes" in words(result)) == (verdict != "pass")


def test_a_check_on_the_estimate_says_that_few_clusters_would_have_stopped_it():
    case = np.arange(500)
    options = {"cluster": case // 100, "min_sensitivity": 0.5, "on_estimate": True}
    result = positives(case % 50 > 0, sensspec.check, **options)
    assert (result.verdict, result.requirements[0].limited_by) == ("pass", "few_clusters")
    assert "that would be inconclusive" in words(result)


@pytest.mark.parametrize("design", [(), ("weight",), ("cluster",), ("weight", "cluster")])
@pytest.mark.slow
def test_a_p_value_and_its_interval_agree(design):
    rng, shown = np.random.default_rng(len(design)), set()
    for _ in range(12):
        truth, group = np.arange(240) % 3 == 0, np.arange(240) < 120
        columns = {"weight": rng.lognormal(0, 0.7, 240), "cluster": np.arange(240) // 6}
        options = {name: columns[name] for name in design}
        a, b = (rng.normal(truth * shift) for shift in (2.2, rng.uniform(0.8, 1.8)))
        paired = sensspec.compare(truth, score={"a": a, "b": b}, threshold=1, **options)
        found = [(x.p, x) for x in paired.differences[0].measures.values()]
        mixed = np.where(group, a, b)
        groups = sensspec.report(truth, score=mixed, threshold=1, by=group, **options)
        found += [(each.p, each.gap) for each in groups.group_differences.values()]
        for p, estimate in found:
            assert (p < 0.05) == (not estimate.lower <= 0 <= estimate.upper)
            shown.add(p < 0.05)
    assert shown == {True, False}


def test_a_requirement_and_the_aim_share_the_risk_of_a_wrong_choice():
    truth, case = np.arange(600) < 300, np.arange(600) % 300
    a, b = truth ^ (case < 20), truth ^ ((case >= 14) & (case < 44))
    aims = {"priority": "specificity", "min_sensitivity": 0.8}
    found = sensspec.compare(truth, {"a": a, "b": b}, **aims).differences[0].measures
    mcnemar = stats.chi2.sf((24 - 14) ** 2 / (24 + 14), 1)
    assert found.specificity.p_adjusted == pytest.approx(2 * mcnemar)


def test_the_clusters_needed_count_those_without_a_positive_too():
    case = np.arange(3000)
    truth = case < 500
    result = sensspec.check(truth, truth, cluster=case // 100, min_sensitivity=0.3)
    assert result.requirements[0].clusters_needed == 30 * 7 / 5


def test_a_margin_on_an_average_of_aucs_allows_for_the_resolution():
    rng, truth = np.random.default_rng(0), np.arange(3_000) % 3
    scores = rng.random((3, 3_000)) * 0.4 + 0.5 * (np.arange(3)[:, None] == truth) * (truth > 0)
    rows = {"id": np.arange(3_000), "y": truth} | {f"p_{i}": x for i, x in enumerate(scores)}
    given = {"class_score": "p_*", "data": rows, "baseline": rows, "id": "id"}
    given |= {"margin": {"macro_auc": 0.02}, "accept": ["coarse_resolution", "not_probabilities"]}
    assert sensspec.check("y", **given).verdict == "pass"
    assert sensspec.check("y", resolution=0.2, **given).verdict == "inconclusive"


@pytest.mark.parametrize("design", [{}, {"weight": "w"}, {"cluster": "site"}], ids=str)
def test_conventional_bounds_are_published_ones(design):
    rng, truth = np.random.default_rng(0), np.arange(300) % 2
    rows = {"id": np.arange(300), "y": truth, "site": np.arange(300) // 6}
    rows |= {"w": rng.choice([1.0, 3.0], 300), "p": expit(rng.normal(size=300) + 2 * truth - 1)}
    limits = [f"{name}>=0.01" for name in ("sensitivity", "f1", "auc", "partial_auc")]
    given = {"score": "p", "threshold": 0.5, "data": rows, "partial_specificity": (0.5, 1)}
    given |= {"require": [*limits, "brier<=0.5", "expected_cost<=2"], "cost_fn": "w", "cost_fp": 1}
    given |= {"baseline": rows, "id": "id", "margin": {"auc": 0.1, "f1": 0.1, "sensitivity": 0.1}}

    def are_ours(**more):
        found = sensspec.check("y", **given, **design, **more).requirements
        return [method_of(each.estimate).is_ours for each in found]

    assert any(are_ours()) and not any(are_ours(conventional=True))
