"""The rules of docs/groups.md and docs/methods/comparisons.md, against formulas and SciPy."""

import itertools
import math
import re
from functools import partial

import numpy as np
import pytest
from scipy import stats

from sensspec import report
from tests.jobs import formulas
from tests.jobs.formulas import limits_of, z_of


def by_site(sites, **options):
    """Report on sites that each have the counts TP and FN, and perhaps TN and FP."""
    kinds = [(1, 1), (1, 0), (0, 0), (0, 1)]
    rows = [
        (*kind, site, n)
        for site, counts in sites.items()
        for kind, n in zip(kinds, counts, strict=False)
    ]
    truth, said, site, n = map(list, zip(*rows, strict=True))
    return report(truth, said, by={"site": site}, frequency=n, **options)


def names(keys):
    return [key["site"] for key in keys]


SITES = {"a": (70, 30), "b": (76, 4), "c": (33, 27), "d": (40, 10), "e": (90, 30)}


@pytest.mark.parametrize("level", [0.95, 0.8])
@pytest.mark.parametrize(("groups", "pairs"), [(3, 3), (4, 6), (5, 10)])
def test_the_gap_is_widened_for_every_pair_of_groups(groups, pairs, level):
    sites = dict(itertools.islice(SITES.items(), groups))
    found = by_site(sites, level=level).group_differences["sensitivity"]
    expected = formulas.miettinen_nurminen(76, 80, 33, 60, 1 - (1 - level) / pairs)
    assert names([found.highest, found.lowest]) == ["b", "c"]
    assert (found.gap.value, found.gap.level) == (pytest.approx(0.4), level)
    assert limits_of(found.gap) == pytest.approx(expected, abs=1e-6)
    assert found.p == pytest.approx(stats.chi2_contingency(list(sites.values())).pvalue)
    assert found.note is None


def test_groups_that_are_left_out_of_the_gap_add_no_pairs():
    sites = {"a": (30, 10), "b": (6, 4), "c": (35, 15), "tiny": (9, 0), "none": (0, 0, 20, 2)}
    found = by_site(sites | {None: (1, 40)}).group_differences["sensitivity"]
    assert names([found.highest, found.lowest]) == ["a", "b"]
    assert (names(found.too_small), found.worse) == (["tiny"], ())
    expected = formulas.miettinen_nurminen(30, 40, 6, 10, 1 - 0.05 / 3)
    assert limits_of(found.gap) == pytest.approx(expected, abs=1e-6)
    assert "1 of 5 groups" in found.note and "no group value" in found.note


@pytest.mark.parametrize(("third", "lowest"), [((8, 2), "b"), ((7, 2), "tiny")])
def test_small_groups_leave_the_gap_only_if_two_others_remain(third, lowest):
    found = by_site({"a": (18, 2), "b": third, "tiny": (0, 1)}).group_differences["sensitivity"]
    assert names([found.highest, found.lowest]) == ["a", lowest]
    assert "tiny" in names(found.too_small)


@pytest.mark.parametrize("level", [0.95, 0.9999])
def test_worse_groups_get_fishers_test_and_holms_adjustment_over_all_measures(level):
    sites = {
        "a": (64, 36, 90, 10),
        "b": (190, 10, 60, 25),
        "c": (22, 28, 45, 5),
        "d": (140, 9, 9, 1),
    }
    tests = {}
    for name, columns in [("sensitivity", slice(2)), ("specificity", slice(2, 4))]:
        for site, counts in sites.items():
            own, rest = counts[columns], sum(np.array(c[columns]) for c in sites.values())
            rest -= own
            p = stats.fisher_exact([own, rest], "less").pvalue
            tests[name, site] = own[0] / sum(own), rest[0] / sum(rest), p
    adjusted = dict(zip(tests, formulas.holm([p for *_, p in tests.values()]), strict=True))
    for name, found in by_site(sites, level=level).group_differences.items():
        worse = [site for site in sites if adjusted[name, site] < 1 - level]
        worse.sort(key=lambda site: tests[name, site])
        assert names(each.by for each in found.worse) == worse
        for site, each in zip(worse, found.worse, strict=True):
            expected = *tests[name, site][:2], adjusted[name, site]
            assert (each.value, each.rest, each.p_adjusted) == pytest.approx(expected, 1e-6, 0)


@pytest.mark.parametrize(
    ("second", "method"), [((15, 5), "chi-square"), ((16, 4), "fisher"), ((1, 0), "fisher")]
)
def test_an_expected_count_under_5_gets_an_exact_test(second, method):
    table = [(45, 15), second]
    found = by_site(dict(zip("ab", table, strict=True))).group_differences["sensitivity"]
    assert found.method == method


def test_the_permutation_test_is_near_the_exact_one():
    sizes, misses = np.array([6, 8, 12]), np.array([3, 1, 1])

    def statistic(x):
        return (np.square(x) / sizes).sum()

    exact = sum(
        stats.multivariate_hypergeom.pmf(x, sizes, 5)
        for x in itertools.product(range(6), repeat=3)
        if sum(x) == 5 and statistic(x) >= statistic(misses) - 1e-9
    )
    sites = {name: (n - x, x) for name, n, x in zip("abc", sizes, misses, strict=True)}
    assert by_site(sites).group_differences["sensitivity"].p == pytest.approx(exact, abs=0.012)
    apart = by_site({"a": (0, 9), "b": (30, 0), "c": (30, 0)}).group_differences["sensitivity"]
    assert 0 < apart.p < 0.001


def scored_sites(sizes, shifts, **options):
    """A report on normal scores, and each site's table of wins."""
    rng = np.random.default_rng(3)
    truths = [np.arange(m + n) < m for m, n in sizes]
    scores = [rng.normal(t * shift) for t, shift in zip(truths, shifts, strict=True)]
    site = np.repeat(list("abcd")[: len(sizes)], list(map(sum, sizes)))
    result = report(np.hstack(truths), score=np.hstack(scores), by={"site": site}, **options)
    return result, list(map(formulas.wins, truths, scores))


SIZES, SHIFTS = [(40, 90), (60, 50), (30, 120), (80, 70)], [1.5, 0.2, 2.6, 1.3]


@pytest.mark.parametrize("level", [0.95, 0.8])
def test_delongs_variances_are_used_between_groups_if_they_are_named(level):
    result, wins = scored_sites(SIZES, SHIFTS, level=level, auc_interval="delong")
    found = result.group_differences["auc"]
    auc, variance = np.array([formulas.delong(each) for each in wins]).T
    q = ((auc - np.average(auc, weights=1 / variance)) ** 2 / variance).sum()
    assert (found.p, found.method) == (pytest.approx(stats.chi2.sf(q, 3), 1e-6, 0), "cochran-q")
    gap, reach = auc[2] - auc[1], z_of(1 - (1 - level) / 6) * math.sqrt(variance[1:3].sum())
    assert limits_of(found.gap) == pytest.approx((gap - reach, gap + reach))


def gap_between(high, low):
    """How far a difference's limits lie from it. Each part is a value and its two limits."""
    return np.array(
        [
            -math.hypot(high[0] - high[1], low[2] - low[0]),
            math.hypot(high[2] - high[0], low[0] - low[1]),
        ]
    )


def auc_and_limits(wins, level=0.95):
    return wins.mean(), *formulas.auc_interval(wins, level)


@pytest.mark.parametrize("level", [0.95, 0.8])
def test_aucs_get_cochrans_q_a_widened_gap_and_a_test_against_the_rest(level):
    result, wins = scored_sites(SIZES, SHIFTS, level=level)
    found, each = result.group_differences["auc"], [auc_and_limits(x, level) for x in wins]
    auc, lower, upper = np.transpose(each)

    q = formulas.facing_q(auc, np.c_[lower, upper], level)
    assert found.p == pytest.approx(stats.chi2.sf(q, 3), 1e-6, 0)
    reach = gap_between(each[2], each[1]) * z_of(1 - (1 - level) / 6) / z_of(level)
    assert limits_of(found.gap) == pytest.approx(auc[2] - auc[1] + reach)

    weights = stats.hmean(SIZES, axis=1) * [1, 0, 1, 1]
    weights /= weights.sum()
    error = math.hypot(upper[1] - auc[1], *(weights * (auc - lower))) / z_of(level)
    p = 4 * stats.norm.cdf((auc[1] - weights @ auc) / error)
    (worse,) = found.worse
    assert worse.by == {"site": "b"}
    assert (worse.rest, worse.p_adjusted) == pytest.approx((weights @ auc, p), 1e-6, 0)


def test_a_perfect_auc_takes_its_variance_from_newcombes_interval():
    result, wins = scored_sites([(20, 30), (40, 40)], [20, 1.5])
    perfect = 1, *formulas.newcombe(1, 20, 30, 0.95)
    gap, reach = 1 - wins[1].mean(), gap_between(perfect, auc_and_limits(wins[1]))
    found = result.group_differences["auc"]
    assert found.p == pytest.approx(2 * stats.norm.cdf(gap / reach[0] * z_of(0.95)))
    assert limits_of(found.gap) == pytest.approx(gap + reach)


@pytest.mark.parametrize("positives", [9, 10])
def test_an_auc_is_judged_from_10_cases_in_its_smaller_class(positives):
    result, _ = scored_sites([(positives, 80), (60, 60), (60, 60)], [-1, 2, 2])
    found = result.group_differences["auc"]
    judged = names(each.by for each in found.worse), names(found.too_small)
    assert judged == (([], ["a"]) if positives < 10 else (["a"], []))


def test_a_resolution_widens_the_gap_and_weakens_the_tests_by_the_tied_pairs():
    """Tied pairs count one half, and could each have counted 0 or 1."""
    rng, truth = np.random.default_rng(5), np.arange(300) < 120
    scores = [(np.floor(rng.normal(truth * shift) * 4) + 0.5) / 4 for shift in (2, 0.6)]
    site = np.repeat(["a", "b"], 300)
    result = report(np.tile(truth, 2), score=np.hstack(scores), by={"site": site}, resolution=0.25)
    found, wins = result.group_differences["auc"], [formulas.wins(truth, s) for s in scores]
    gap, reach = wins[0].mean() - wins[1].mean(), gap_between(*map(auc_and_limits, wins))
    bias = sum((each == 0.5).mean() / 2 for each in wins)
    assert limits_of(found.gap) == pytest.approx(gap + reach + [-bias, bias])
    p = 2 * stats.norm.cdf((gap - bias) / reach[0] * z_of(0.95))
    assert (found.p, found.worse[0].p_adjusted) == pytest.approx((p, p), 1e-6, 0)


@pytest.mark.parametrize("design", ["weight", "cluster"])
def test_weights_and_clusters_are_tested_on_effective_counts(design):
    rng, level = np.random.default_rng(2), 0.9
    site, cluster = np.repeat([0, 1, 2], 120), np.arange(360) // 6
    hit = rng.random(360) < np.array([0.85, 0.45, 0.8])[site] + rng.normal(0, 0.15, 60)[cluster]
    weight = rng.lognormal(site, 0.6) if design == "weight" else np.ones(360)
    column = weight if design == "weight" else cluster
    options = {"level": level, "conventional": True, design: column}
    result = report(np.ones(360, bool), hit, by={"site": site}, **options)
    found, parts = result.group_differences["sensitivity"], [site == i for i in range(3)]
    rates = np.array([np.average(hit[at], weights=weight[at]) for at in parts])

    def sizes_at(level):
        size = partial(formulas.effective_size, units=60 if design == "cluster" else None)
        return np.array([size(hit[at], level, **{design: column[at]}) for at in parts])

    sizes = sizes_at(level)
    table = np.array([rates * sizes, (1 - rates) * sizes])
    assert found.p == pytest.approx(stats.chi2_contingency(table).pvalue, 1e-6, 0)
    sizes, top = sizes_at(1 - 0.1 / 3), rates.argmax()
    ends = rates[top] * sizes[top], sizes[top], rates[1] * sizes[1], sizes[1]
    expected = formulas.miettinen_nurminen(*ends, 1 - 0.1 / 3)
    assert limits_of(found.gap) == pytest.approx(expected, abs=1e-6)

    sizes, shares = sizes_at(level), np.bincount(site, weight) * [1, 0, 1]
    shares /= shares.sum()
    rest, n, m = shares @ rates, round(sizes[1]), round(1 / (shares**2 / sizes).sum())
    x, y = round(rates[1] * n), round(rest * m)
    p = 3 * stats.fisher_exact([[x, n - x], [y, m - y]], "less").pvalue
    assert (found.worse[0].rest, found.worse[0].p_adjusted) == pytest.approx((rest, p), 1e-6, 0)


def test_two_eyes_of_each_patient_scale_the_variance_by_their_covariance():
    rng, n = np.random.default_rng(4), 400
    truth, patient = np.arange(n) < 200, rng.normal(size=n)
    scores = [truth * shift + patient + rng.normal(0, 0.5, n) for shift in (1.6, 0.9)]
    result = report(
        np.tile(truth, 2),
        score=np.hstack(scores),
        threshold=0.5,
        by={"site": np.repeat(["left", "right"], n)},
        cluster=np.tile(np.arange(n), 2),
        conventional=True,
        auc_interval="delong",
    )

    found = result.group_differences["auc"]
    left, right = (formulas.wins(truth, each) for each in scores)
    gap, variance = formulas.delong(left - right)
    assert found.gap.upper - gap == pytest.approx(z_of(0.95) * math.sqrt(variance), rel=0.02)
    assert stats.norm.isf(found.p / 2) == pytest.approx(gap / math.sqrt(variance), rel=0.02)
    z = stats.norm.isf(found.worse[0].p_adjusted / 6)
    assert z == pytest.approx(gap / math.sqrt(variance), rel=0.2)

    found = result.group_differences["sensitivity"]
    left, right = (each[truth] >= 0.5 for each in scores)
    size = 199 / (1 - 2 * np.cov(left, right)[0, 1] / (left.var(ddof=1) + right.var(ddof=1)))
    hits = left.mean() * size, right.mean() * size
    expected = formulas.miettinen_nurminen(hits[0], size, hits[1], size, 0.95)
    assert limits_of(found.gap) == pytest.approx(expected, abs=2e-4)
    table = np.array([[x, size - x] for x in hits])
    expected = stats.chi2_contingency(table, correction=False).pvalue
    assert math.log(found.p) == pytest.approx(math.log(expected), rel=0.01)
    expected = 6 * stats.fisher_exact(table.round(), "greater").pvalue
    assert math.log(found.worse[0].p_adjusted) == pytest.approx(math.log(expected), rel=0.08)


def test_a_row_that_lacks_one_of_its_group_values_is_in_no_test():
    by = {"site": ["a", "a", "b", "b", "b"], "sex": ["f", "f", "f", "f", None]}
    result = report([1] * 5, [1, 0, 1, 0, 0], by=by, frequency=[80, 20, 70, 30, 50])
    found = result.group_differences["sensitivity"]
    assert (found.gap.value, found.worse) == (pytest.approx(0.1), ())


def test_a_single_group_is_compared_with_nothing():
    assert by_site({"a": (18, 2)}).group_differences["sensitivity"].gap is None


def test_past_30_groups_the_lowest_are_shown():
    sites = {f"s{i:02}": (900 - i, 100 + i, 90, 10) for i in range(40)}
    lines = str(by_site(sites)).splitlines()
    shown = [line.split()[0] for line in lines if re.match(r"s\d\d .* of 1,000", line)]
    assert shown == list(sites)[::-1][:30]


def test_an_auc_of_0_is_as_unsure_as_one_of_1():
    result, wins = scored_sites([(20, 30), (40, 40)], [-20, 0])
    backwards = 0, 0, 1 - formulas.newcombe(1, 20, 30, 0.95)[0]
    expected = wins[1].mean() + gap_between(auc_and_limits(wins[1]), backwards)
    assert limits_of(result.group_differences["auc"].gap) == pytest.approx(expected)


# Limits that also allow for an unseen cluster lie a little farther out.
@pytest.mark.parametrize(("conventional", "near"), [(True, 5e-4), (False, 2e-3)])
def test_copies_of_one_eye_do_not_change_what_the_two_share(conventional, near):
    rng = np.random.default_rng(0)
    left, right = rng.normal(size=500) + rng.normal([[0.8], [0.5]], 0.4, (2, 500)) > 0
    result = report(
        np.ones(1000, bool),
        np.r_[left, right],
        by={"site": np.repeat(["left", "right"], 500)},
        cluster=np.tile(np.arange(500), 2),
        frequency=np.repeat([1, 4], 500),
        conventional=conventional,
    )
    gap = result.group_differences["sensitivity"].gap
    expected = stats.norm.interval(0.95, left.mean() - right.mean(), stats.sem(1 * left - right))
    assert limits_of(gap) == pytest.approx(expected, abs=near)


@pytest.mark.parametrize("table", [[(9, 1), (3, 5)], [(9, 0), (8, 0)], [(0, 9), (0, 8)]])
def test_two_small_groups_have_fishers_p(table):
    found = by_site(dict(zip("ab", table, strict=True))).group_differences["sensitivity"]
    assert found.p == pytest.approx(stats.fisher_exact(table).pvalue)


@pytest.mark.parametrize(("conventional", "near"), [(True, 0.02), (False, 0.06)])
def test_three_groups_of_the_same_patients_are_tested_as_matched(conventional, near):
    """Cochran's (1950) test for matched proportions, which the correction comes close to."""
    rng = np.random.default_rng(1)
    hit = rng.normal(size=600) + rng.normal([[0.6], [0.5], [0.45]], 0.5, (3, 600)) > 0
    site, patient = np.indices(hit.shape).reshape(2, -1)
    result = report(
        np.ones(1800, bool),
        hit.ravel(),
        by={"site": site},
        cluster=patient,
        conventional=conventional,
    )
    q = 18 * hit.sum(axis=1).var() / (hit.sum(axis=0) * (3 - hit.sum(axis=0))).sum()
    found = stats.chi2.isf(result.group_differences["sensitivity"].p, 2)
    assert found == pytest.approx(q, rel=near)
