"""The rules of docs/check.md, against formulas and SciPy."""

import math
import re

import numpy as np
import pytest
from scipy import stats

from sensspec import TwoByTwo, check
from tests.jobs import formulas
from tests.jobs.formulas import clopper_pearson, limits_of

TABLE = TwoByTwo(tp=90, fn=10, fp=30, tn=270)


def only(result):
    (requirement,) = result.requirements
    return requirement


def copies(sites, tp, fn, fp, tn, **aims):
    """The first requirement of a check on so many sites with the same counts."""
    truth, said, cases = [1, 1, 0, 0] * sites, [1, 0, 1, 0] * sites, [tp, fn, fp, tn] * sites
    by = {"site": np.arange(4 * sites) // 4}
    return check(truth, said, frequency=cases, by=by, **aims).requirements[0]


@pytest.mark.parametrize("level", [0.95, 0.8])
@pytest.mark.parametrize("sites", [1, 2, 5])
def test_only_the_bound_to_fail_by_is_widened_for_the_groups(sites, level):
    risk = 1 - level
    floor = copies(sites, 90, 10, 30, 270, min_sensitivity=0.9, level=level).estimate
    expected = clopper_pearson(90, 100, risk)[0], clopper_pearson(90, 100, risk / sites)[1]
    assert limits_of(floor) == pytest.approx(expected)
    assert (floor.level, floor.sides) == (level, 1)
    ceiling = copies(sites, 90, 10, 30, 270, max_flagged_share=0.3, level=level).estimate
    expected = clopper_pearson(120, 400, risk / sites)[0], clopper_pearson(120, 400, risk)[1]
    assert limits_of(ceiling) == pytest.approx(expected)


def test_a_count_of_flagged_cases_is_held_to_the_bound_on_their_share():
    lower, upper = (400 * bound for bound in clopper_pearson(120, 400, 0.05))
    ends = math.floor(lower), math.ceil(lower), math.floor(upper), math.ceil(upper)
    found = [only(check(TABLE, max_flagged=most)) for most in ends]
    assert [each.verdict for each in found] == ["fail", "inconclusive", "inconclusive", "pass"]
    for each in found:
        assert (each.estimate.value, each.cases_needed) == (120, None)
        assert limits_of(each.estimate) == pytest.approx((lower, upper))


@pytest.mark.parametrize("name", ["ppv", "npv"])
def test_a_predictive_value_at_a_prevalence_combines_the_exact_bounds(name):
    """MOVER on the log scale (Zou and Donner 2008), and then Bayes' rule."""
    right, wrong = ((90, 100), (30, 300)) if name == "ppv" else ((270, 300), (10, 100))
    odds = (0.02 / 0.98 if name == "ppv" else 0.98 / 0.02) * 0.9 / 0.1
    up, down = np.log(clopper_pearson(*right, 0.05)), np.log(clopper_pearson(*wrong, 0.05))
    up, down = up - math.log(0.9), down - math.log(0.1)
    reaches = 0, -math.hypot(up[0], down[1]), math.hypot(up[1], down[0])
    expected = [1 / (1 + 1 / (odds * math.exp(reach))) for reach in reaches]
    found = only(check(TABLE, prevalence=0.02, **{f"min_{name}": 0.5})).estimate
    assert (found.value, *limits_of(found)) == pytest.approx(expected)


def test_the_flagged_share_is_held_at_the_prevalence():
    found = only(check(TABLE, prevalence=0.02, max_flagged_share=0.2))
    assert (found.estimate.value, found.verdict) == (pytest.approx(0.018 + 0.098), "pass")


@pytest.mark.parametrize("sites", [1, 4])
@pytest.mark.parametrize("floor", [0.86, 0.93])
def test_the_cases_needed_are_the_fewest_that_settle_it(floor, sites):
    def settles(n):
        if floor < 0.9:
            return clopper_pearson(0.9 * n, n, 0.05)[0] >= floor
        return clopper_pearson(0.9 * n, n, 0.05 / sites)[1] < floor

    needed = copies(sites, 90, 10, 30, 270, min_sensitivity=floor).cases_needed
    assert settles(needed) and not settles(needed - 1)


def test_no_cases_are_needed_once_it_is_settled_and_none_would_do_at_the_limit():
    found = [only(check(TABLE, min_sensitivity=floor)) for floor in (0.5, 0.9, 0.99)]
    assert [each.verdict for each in found] == ["pass", "inconclusive", "fail"]
    assert [each.cases_needed for each in found] == [None] * 3


def test_the_cases_needed_grow_with_the_design_effect():
    """Fifty patients whose four cases are alike count as 49 independent cases."""
    hit, patient = np.arange(200) < 180, np.arange(200) // 4
    found = only(check(np.ones(200, bool), hit, cluster=patient, min_sensitivity=0.85))

    def settles(patients):
        t_cases, t_patients = stats.t.ppf(0.95, [4 * patients - 1, patients - 1])
        n = patients * 49 / 50 * (t_cases / t_patients) ** 2
        return clopper_pearson(0.9 * n, n, 0.05)[0] >= 0.85

    needed = next(filter(settles, range(50, 999)))
    assert (found.clusters_needed, found.cases_needed) == (needed, 4 * needed)


def scores(positives, negatives):
    truth = np.arange(positives + negatives) < positives
    score = np.random.default_rng(1).normal(1.5 * truth)
    return truth, score, formulas.wins(truth, score)


@pytest.mark.parametrize("step", [-0.02, 0, 0.02])
def test_the_bounds_of_an_auc_close_in_with_the_root_of_the_cases(step):
    truth, score, wins = scores(40, 70)
    lower, upper = formulas.auc_interval(wins, 0.8)
    bounds = min(lower, formulas.with_unseen_miss(*formulas.delong(wins), 0.75 / 40, 0.1)), upper
    found = only(check(truth, score=score, min_auc=wins.mean() + step, level=0.9))
    assert limits_of(found.estimate) == pytest.approx(bounds)
    reach = bounds[step > 0] - wins.mean()
    assert found.cases_needed == (math.ceil(110 * (reach / step) ** 2) if step else None)


@pytest.mark.parametrize("positives", [29, 30])
def test_delongs_bounds_stand_alone_from_30_cases_a_class(positives):
    truth, score, wins = scores(positives, 60)
    auc, variance = formulas.delong(wins)
    lower, upper = stats.norm.interval(0.9, auc, math.sqrt(variance))
    if positives < 30:
        usual = formulas.auc_interval(wins, 0.9)
        lower, upper = min(lower, usual[0]), max(upper, usual[1])
    found = only(check(truth, score=score, min_auc=0.5, auc_interval="delong"))
    assert limits_of(found.estimate) == pytest.approx((lower, upper))


def test_on_the_estimate_a_value_at_the_limit_passes():
    found = [check(TABLE, min_sensitivity=x, on_estimate=True).verdict for x in (0.9, 0.9001)]
    assert found == ["pass", "fail"]


def release(kinds, **options):
    """Check rows that are given as counts of (truth, old call, new call, site)."""
    truth, old, new, site = np.repeat(list(kinds), list(kinds.values()), axis=0).T
    shared = {"id": np.arange(len(truth)), "truth": truth, "site": site, "w": 1.0 + truth}
    return check(
        "truth",
        "call",
        data=shared | {"call": new},
        baseline=shared | {"call": old},
        id="id",
        **{"margin": 0.02} | options,
    )


@pytest.mark.parametrize(("gained", "lost"), [(7, 4), (3, 9)])
def test_a_change_gets_tangos_bounds_and_the_cases_that_would_settle_it(gained, lost):
    kinds = {(1, 0, 1, 0): gained, (1, 1, 0, 0): lost, (1, 1, 1, 0): 100 - gained - lost}
    found = release(kinds | {(0, 0, 0, 0): 300, (0, 1, 0, 0): 20}).requirements[0]
    assert (found.measure, found.limit, found.verdict) == ("sensitivity", -0.02, "inconclusive")
    assert (found.old, found.new) == pytest.approx((1 - gained / 100, 1 - lost / 100))
    expected = formulas.tango(gained, lost, 100, 0.9, correction=0.5)
    assert limits_of(found.estimate) == pytest.approx(expected, abs=1e-6)

    def settles(n):
        lower, upper = formulas.tango(gained * n / 100, lost * n / 100, n, 0.9, correction=0.5)
        return not lower < -0.02 <= upper

    assert settles(found.cases_needed) and not settles(found.cases_needed - 1)


def test_only_cases_that_were_right_and_are_now_wrong_are_listed():
    kinds = [(truth, old, new, 0) for truth in (0, 1) for old in (0, 1) for new in (0, 1)]
    found = release(dict.fromkeys(kinds, 1)).baseline
    assert [int(each) for each in found.newly_missed] == [kinds.index((1, 1, 0, 0))]
    assert [int(each) for each in found.newly_flagged] == [kinds.index((0, 0, 1, 0))]


def rise(result):
    return next((each.message for each in result.warnings if each.code == "alarms_rose"), "")


def errors(truth, before, more, site=0):
    """A thousand cases of one class, and a few of the other that are all called rightly."""
    right, wrong = truth, 1 - truth
    return {
        (truth, wrong, wrong, site): before,
        (truth, right, wrong, site): more,
        (truth, right, right, site): 1000 - before - more,
        (wrong, wrong, wrong, site): 50,
    }


@pytest.mark.parametrize("truth", [0, 1])
@pytest.mark.parametrize(("before", "more"), [(0, 5), (0, 6), (100, 49), (100, 50), (34, 17)])
def test_a_rise_is_by_half_and_by_mcnemars_exact_test(truth, before, more):
    said = rise(release(errors(truth, before, more)))
    assert bool(said) == (2 * more >= before and stats.binomtest(0, more).pvalue < 0.05)
    assert not said or f"from {before} to {before + more}" in said


@pytest.mark.parametrize("more", [6, 7])
def test_the_risk_of_a_rise_is_split_over_the_whole_and_its_groups(more):
    said = rise(release(errors(0, 0, more) | errors(0, 200, 0, site=1), by="site"))
    assert bool(said) == (stats.binomtest(0, more).pvalue < 0.05 / 3)


def test_rises_are_told_for_all_cases_first_and_then_from_the_largest():
    said = rise(release(errors(0, 30, 20) | errors(0, 1, 40, site=1), by="site"))
    assert said.index("31 to 91") < said.index("1 to 41") < said.index("30 to 50")


def test_a_weighted_rise_is_in_rates_and_beyond_chance_too():
    assert "from 1.0% to 4.0%" in rise(release(errors(0, 10, 30), weight="w"))
    assert not rise(release(errors(0, 1, 2), weight="w"))


def test_a_rise_names_its_group_and_is_ranked_by_the_cases_added():
    said = rise(release(errors(0, 1, 20) | errors(0, 60, 40, site=1), by="site"))
    assert re.findall(r"to (\d+) \(\D*(\d)", said) == [("100", "1"), ("21", "0")]


def test_a_pass_at_the_very_limit():
    """No share is under 0, so a floor of 0 is met, and a floor of 1 is not missed by all hits."""
    assert check(TwoByTwo(tp=0, fn=9, fp=0, tn=9), min_sensitivity=0).verdict == "pass"
    assert check(TwoByTwo(tp=9, fn=0, fp=0, tn=9), min_sensitivity=1).verdict == "inconclusive"


def test_the_note_gives_the_level_of_the_bound_to_fail_by():
    assert "99%" in copies(5, 90, 10, 30, 270, min_sensitivity=0.9).estimate.note


def test_on_few_cases_each_bound_of_an_auc_is_the_wider_of_the_two():
    truth, score = np.arange(40) < 10, np.r_[5:35:3, 0:30]
    for sign in (1, -1):
        wins = formulas.wins(truth, sign * score)
        auc, variance = formulas.delong(wins)
        both = *stats.norm.interval(0.9, auc, variance**0.5), *formulas.auc_interval(wins, 0.9)
        found = only(check(truth, score=sign * score, min_auc=0.5, auc_interval="delong"))
        assert limits_of(found.estimate) == pytest.approx((min(both), max(both)))


def test_changed_cases_are_found_at_each_release_s_threshold():
    rows = {"id": list("abcd"), "truth": [1, 1, 0, 0]}
    old, new = rows | {"s": [4, 9, 1, 2]}, rows | {"s": [4, 9, 6, 4]}
    aims = {"threshold": 5, "baseline_threshold": 3, "margin": 0.1}
    found = check("truth", score="s", data=new, baseline=old, id="id", **aims).baseline
    assert (found.newly_missed, found.newly_flagged) == (("a",), ("c",))
