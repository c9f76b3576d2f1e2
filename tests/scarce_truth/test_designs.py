"""Partial verification and prevalence, with weights, clusters, scores and several models."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import recall_score, roc_auc_score

import sensspec
from sensspec import InputError
from tests.answers.screens import screen

RANDOM = {"verified": "at-random"}


def study(size=1_200):
    """Half of the cases that either test flags are verified, and a fifth of the rest."""
    rng = np.random.default_rng(0)
    ill = rng.random(size) < 0.3
    rows = pd.DataFrame({x: rng.normal(size=size) + 1.5 * ill for x in "ab"})
    rows["w"], rows["site"] = rng.choice([1.0, 4.0], size), np.arange(size) % 40
    chance = np.where((rows.a >= 1) | (rows.b >= 1), 0.5, 0.2)
    rows["both"] = np.where(rng.random(size) < chance, ill, np.nan)
    rows["y"] = np.where(rng.random(size) < np.where(rows.a >= 1, 0.5, 0.2), ill, np.nan)
    return rows


STUDY = study()
ONE = {"score": "a", "threshold": 1, **RANDOM}


def reweighted(rows, truth, strata):
    """The verified rows, with the weight `w` of all the rows of their stratum shared among them."""
    every = rows.w.groupby(strata).transform("sum")
    checked = (rows.w * rows[truth].notna()).groupby(strata).transform("sum")
    return rows.assign(w=rows.w * every / checked).dropna(subset=truth)


@pytest.mark.parametrize("weight", [None, "w"])
def test_the_values_are_those_of_the_verified_cases_weighed_up(weight):
    rows = reweighted(STUDY if weight else STUDY.assign(w=1.0), "y", STUDY.a >= 1)
    found = sensspec.report("y", data=STUDY, weight=weight, **ONE).measures
    recall = recall_score(rows.y, rows.a >= 1, sample_weight=rows.w)
    assert found.sensitivity.value == pytest.approx(recall)
    assert found.auc.value == pytest.approx(roc_auc_score(rows.y, rows.a, sample_weight=rows.w))


def test_equal_weights_change_next_to_nothing():
    plain, weighted = (
        sensspec.report("y", data=STUDY.assign(w=7.0), weight=x, **ONE).measures.sensitivity
        for x in (None, "w")
    )
    assert (weighted.lower, weighted.upper) == pytest.approx((plain.lower, plain.upper), abs=0.005)


def test_copies_of_a_case_in_one_cluster_are_no_surer_than_the_case():
    rows = STUDY.assign(case=STUDY.index)
    once = sensspec.report("y", data=rows, **ONE).measures.sensitivity
    copies = sensspec.report("y", data=pd.concat([rows] * 4), cluster="case", **ONE).measures
    assert copies.sensitivity.lower == pytest.approx(once.lower, abs=0.01)


def test_one_cluster_gives_no_interval():
    found = sensspec.report("y", data=STUDY.assign(site=1), cluster="site", **ONE).measures
    assert np.isnan(found.sensitivity.lower) and "one cluster" in found.sensitivity.note


def test_verification_that_goes_with_the_weights_gets_no_verdict():
    rows = STUDY.assign(y=STUDY.y.where(STUDY.w == 1))
    result = sensspec.check("y", data=rows, weight="w", min_sensitivity=0.1, **ONE)
    assert result.verdict == "inconclusive"
    assert "uneven_verification" in [each.code for each in result.warnings]


def test_a_floor_on_the_auc_needs_verified_cases_of_each_call():
    assert sensspec.check("y", data=STUDY, min_auc=0.7, **ONE).verdict == "pass"
    rows = STUDY.assign(y=STUDY.y.where(STUDY.a >= 1))
    assert sensspec.check("y", data=rows, min_auc=0.7, **ONE).verdict == "inconclusive"


def test_a_comparison_weighs_up_each_combination_of_calls():
    rows = reweighted(STUDY.assign(w=1.0), "both", [STUDY.a >= 1, STUDY.b >= 1])
    result = sensspec.compare("both", score=["a", "b"], threshold=1, data=STUDY, **RANDOM)
    a, b = (recall_score(rows.both, rows[x] >= 1, sample_weight=rows.w) for x in "ab")
    assert result.differences[0].measures.sensitivity.value == pytest.approx(a - b)
    assert "uneven_verification" not in [each.code for each in result.warnings]
    assert "counts are of the verified cases" in screen(result)


def test_a_comparison_needs_some_truth_among_the_cases_that_no_test_flags():
    rows = STUDY.assign(both=STUDY.both.where((STUDY.a >= 1) | (STUDY.b >= 1)))
    with pytest.raises(InputError, match="call negative/negative, none has a truth"):
        sensspec.compare("both", score=["a", "b"], threshold=1, data=rows, **RANDOM)


def test_groups_do_not_come_from_a_source_that_lacks_the_unverified_cases():
    rows = STUDY.assign(id=STUDY.index)
    truths = rows[["id", "y", "site"]].dropna()
    with pytest.raises(InputError, match="needs it for every case"):
        sensspec.report("y", data=rows[["id", "a"]], truth_data=truths, id="id", by="site", **ONE)


def test_a_weighted_prevalence_is_that_of_the_rows_weighed_up():
    rows = reweighted(STUDY, "y", STUDY.a >= 1)
    found = sensspec.estimate_prevalence("y", data=STUDY, weight="w", cluster="site", **ONE)
    assert found.prevalence.value == pytest.approx(np.average(rows.y, weights=rows.w))
    assert found.flagged_share.value == pytest.approx(np.average(STUDY.a >= 1, weights=STUDY.w))


def test_clusters_widen_a_prevalence_that_differs_between_them():
    rows = pd.DataFrame({"village": np.arange(1_000) // 50})
    rows["p"] = np.arange(1_000) % 50 < np.where(rows.village < 10, 5, 30)
    given = {"prediction": "p", "data": rows, "counts": "tp=900,fn=100,fp=50,tn=950"}
    plain, found = (sensspec.estimate_prevalence(cluster=x, **given) for x in (None, "village"))
    assert found.prevalence.value == pytest.approx((0.35 - 0.05) / 0.85)
    assert found.prevalence.lower < plain.prevalence.lower - 0.05


@pytest.mark.parametrize("job", [sensspec.report, sensspec.estimate_prevalence])
def test_an_engine_gives_what_a_frame_gives(job):
    lazy = pl.DataFrame(STUDY.to_dict("list")).fill_nan(None).lazy()
    found, whole = (job("y", data=x, weight="w", **ONE) for x in (lazy, STUDY))
    own, other = found.measures.sensitivity, whole.measures.sensitivity
    assert (own.value, own.lower) == pytest.approx((other.value, other.lower), abs=1e-3)
    assert pickle.loads(pickle.dumps(found)).to_dict() == found.to_dict()


def test_an_auc_allows_for_misses_where_none_was_verified():
    cleared = (STUDY.a < 1) & STUDY.y.notna()
    rows = STUDY.assign(y=STUDY.y.mask(cleared & ((STUDY.y == 1) | (STUDY.index > 150))))
    for found in (
        sensspec.report("y", data=rows, **ONE).measures,
        sensspec.compare("y", score={"a": "a", "b": "a"}, threshold=1, data=rows, **RANDOM)
        .models["a"]
        .measures,
    ):
        assert found.sensitivity.value == 1
        assert found.auc.value - found.auc.lower >= (1 - found.sensitivity.lower) / 2


def test_a_group_that_is_wholly_verified_has_its_own_auc():
    rows = STUDY[STUDY.y.notna() | (STUDY.site > 9)].assign(first=lambda x: x.site <= 9)
    own = rows[rows["first"]]
    found = sensspec.report("y", data=rows, by="first", **ONE).groups[1].measures.auc
    assert found.value == pytest.approx(roc_auc_score(own.y, own.a))


def test_the_studies_that_checked_a_test_may_be_clusters():
    counts = pd.DataFrame(
        {"study": range(8), "tp": [99, 61] * 4, "fn": [1, 39] * 4, "fp": 5, "tn": 95}
    )
    given = {"counts": counts, "flagged": "500/1000"}
    added = sensspec.estimate_prevalence(accept="rows_added", **given).prevalence
    found = sensspec.estimate_prevalence(cluster="study", **given).prevalence
    assert found.value == pytest.approx(0.45 / 0.75) and found.upper > added.upper + 0.05


def test_a_difference_allows_for_positives_among_the_cases_that_no_test_flags():
    """Ten verified negatives leave room for a fifth of the 1,000 such cases to be positive."""
    truth = [1, 0, 1, 0, 1, 0, 0, None]
    calls = {"a": [1, 1, 1, 1, 0, 0, 0, 0], "b": [1, 1, 0, 0, 1, 1, 0, 0]}
    sizes = [50, 50, 100, 50, 1, 50, 10, 990]
    result = sensspec.compare(truth, calls, frequency=sizes, **RANDOM)
    found = result.differences[0].measures.sensitivity
    assert found.value == pytest.approx(99 / 151) and found.lower < 99 / (151 + 200)
