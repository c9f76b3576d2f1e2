"""The true prevalence, from the share that an imperfect test flags."""

import math
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

from sensspec import InputError, TwoByTwo, estimate_prevalence
from tests.answers.screens import DATA, codes, finding, screen, third_party

TABLE = TwoByTwo(tp=90, fn=10, fp=5, tn=95)
TRUTH, CALLS = [1, 0, 1, 0, None, None], [1, 1, 0, 0, 1, 0]
CHECKED = pd.DataFrame({"y": [*"ynyn"], "p": [*"yynn"], "n": [90, 5, 10, 95]})
JUDGED = pd.DataFrame({"p": ["y"] * 220 + ["n"] * 780})
NAMES = {"truth": "y", "prediction": "p", "positive": "y", "frequency": "n"}
EXAMPLE = "examples/judged.csv --truth reviewed --prediction judge --positive refusal"


def of_counts(counts, verified):
    return estimate_prevalence(TRUTH, CALLS, frequency=counts, verified=verified)


def width(result):
    return result.prevalence.upper - result.prevalence.lower


def test_it_undoes_the_errors_of_the_test():
    found = estimate_prevalence(TABLE, flagged=(220, 1000))  # 0.2 * 0.9 + 0.8 * 0.05
    assert found.prevalence.value == pytest.approx(0.2)
    assert finding(found).startswith("The corrected prevalence is 20.0%")
    assert "22.0% that test positive" in finding(found)
    assert pickle.loads(pickle.dumps(found)).to_dict() == found.to_dict()


@pytest.mark.parametrize(
    "options",
    [
        {"counts": "tp=90,fn=10,fp=5,tn=95", "flagged": "220/1000"},
        {"truth": TABLE, "prediction": [1] * 220 + [0] * 780},
        {"truth": TABLE, "population": np.arange(1000) < 220},
        {"truth": TABLE, "population": list(JUDGED.p), "positive": "y"},
        {"truth": TABLE, "data": JUDGED, "prediction": "p", "positive": "y"},
        {"truth": TABLE, "population": JUDGED, "prediction": "p", "positive": "y"},
        {"truth": TABLE, "score": [3, 1], "threshold": 2, "frequency": [220, 780]},
        {"data": CHECKED, **NAMES, "flagged": (220, 1000)},
        {"data": CHECKED, **NAMES, "population": JUDGED},
        {"data": CHECKED, **NAMES, "population": pl.from_pandas(JUDGED).lazy()},
        {"data": CHECKED, **NAMES, "population": {"p": ["y", "n"], "n": [220, 780]}},
        {"data": pd.concat([CHECKED, JUDGED.assign(n=1)]), **NAMES, "verified": "separately"},
        {
            "truth": CHECKED.y,
            "prediction": CHECKED.p,
            "frequency": CHECKED.n,
            "positive": "y",
            "population": JUDGED.p,
        },
    ],
)
def test_every_way_to_give_the_same_cases_gives_the_same_answer(options):
    found = estimate_prevalence(**options)
    assert found.prevalence == estimate_prevalence(TABLE, flagged=(220, 1000)).prevalence
    assert (found.verified, found.counts, found.input.unverified) == ("separately", TABLE, 1000)


@pytest.mark.parametrize("ending", ["csv", "parquet", "xlsx"])
def test_a_population_file_with_its_own_columns(ending, run):
    CHECKED.to_csv("checked.csv")
    population = pd.concat([JUDGED.assign(year=2026), JUDGED[:50].assign(year=2025)])
    getattr(population, "to_excel" if ending == "xlsx" else f"to_{ending}")(f"all.{ending}")
    found = run(
        "prevalence checked.csv --truth y --prediction p --positive y --frequency n "
        f"--population all.{ending} --where year=2026 --json"
    ).json
    assert found["prevalence"]["value"] == pytest.approx(0.2)
    assert found["input"]["excluded"] == 50


def test_a_condition_that_cannot_reach_the_population_is_in_the_finding():
    found = estimate_prevalence(data=CHECKED, **NAMES, population=JUDGED, where="n>0")
    assert "no effect on the population" in finding(found)


def test_a_label_that_only_the_population_has_is_not_taken_as_negative():
    with pytest.raises(InputError, match='holds "error"'):
        estimate_prevalence(data=CHECKED, **NAMES, population={"p": ["y", "error"]})


def test_a_population_that_the_test_never_flags():
    found = estimate_prevalence(data=CHECKED, **NAMES, population={"p": ["n"] * 9})
    assert (found.flagged_share.numerator, found.prevalence.value) == (0, 0)


def test_known_rates_carry_wilsons_limits_and_say_what_they_leave_out():
    found = estimate_prevalence(sensitivity=0.9, specificity=0.95, flagged=(220, 1000))
    limits = stats.binomtest(220, 1000).proportion_ci(method="wilson")
    assert [found.prevalence.lower, found.prevalence.upper] == pytest.approx(
        (np.array(limits) - 0.05) / 0.85
    )
    assert "taken as exact" in finding(found)
    assert found.counts is None and math.isnan(found.measures.sensitivity.lower)


def test_at_random_it_is_the_mean_of_the_two_calls():
    found = of_counts([30, 10, 2, 18, 40, 180], "at-random")
    assert found.prevalence.value == pytest.approx((80 * 0.75 + 200 * 0.1) / 280)
    assert found.flagged_share.denominator == 280


def test_a_random_sample_needs_no_good_test():
    assert of_counts([25, 25, 25, 25, 500, 500], "at-random").prevalence.value == 0.5


@pytest.mark.parametrize(
    "test",
    [
        {"truth": TwoByTwo(tp=6, fn=4, fp=4, tn=6)},
        {"truth": TwoByTwo(tp=5, fn=95, fp=90, tn=10)},
        {"sensitivity": 0.3, "specificity": 0.7},
    ],
)
def test_a_test_not_shown_to_beat_chance_gives_no_prevalence(test):
    found = estimate_prevalence(**test, flagged=(50, 100))
    assert math.isnan(found.prevalence.value) and found.to_halve is None
    assert "not significantly better than chance" in finding(found)


@pytest.mark.parametrize(
    ("flagged", "value", "has_limits"), [(1, 0, False), (450, 0, True), (9999, 1, False)]
)
def test_a_flagged_share_that_the_rates_cannot_explain(flagged, value, has_limits):
    table = TwoByTwo(tp=900, fn=100, fp=50, tn=950)
    found = estimate_prevalence(table, flagged=(flagged, 10_000))
    assert "rates_do_not_fit" in codes(found)
    assert found.prevalence.value == value
    assert math.isnan(found.prevalence.upper) != has_limits
    assert finding(found).startswith(
        "At the test's sensitivity" if has_limits else "No prevalence explains"
    )
    assert math.isnan(found.to_frame().value[0]) != has_limits


def test_a_positive_label_may_lie_only_in_rows_that_a_condition_leaves_out():
    rows = {"y": [*"ynynz"], "p": [*"yynny"], "n": [90, 5, 10, 95, 1], "site": [*"aaaab"]}
    options = NAMES | {"positive": ["y", "z"], "where": "site=a"}
    assert estimate_prevalence(data=rows, **options, flagged=(220, 1000)).counts == TABLE


@pytest.mark.parametrize(
    ("counts", "verified", "more"),
    [
        ([90, 5, 10, 95, 11_000, 39_000], "separately", "verified"),
        ([9000, 500, 1000, 9500, 22, 78], "separately", "judged"),
        ([90, 5, 10, 95, 44, 156], "separately", "judged"),
        ([36, 8, 4, 152, 11_000, 39_000], "at-random", "verified"),
        ([36, 8, 4, 152, 11, 39], "at-random", "judged"),
    ],
)
def test_following_the_advice_halves_the_interval(counts, verified, more):
    found, counts = of_counts(counts, verified), np.array(counts)
    plan, flagged = found.to_halve, found.flagged_share.value
    table = np.round(counts[:4] * plan.verified / counts[:4].sum())
    calls = np.round(plan.judged * np.array([flagged, 1 - flagged]))
    if verified == "at-random":
        calls -= table.reshape(2, 2).sum(axis=1)
    assert plan.more == more
    assert width(of_counts([*table, *calls], verified)) / width(found) == pytest.approx(
        0.5, abs=0.04
    )
    assert f"More {more} cases would narrow the interval more" in screen(found)


def test_for_a_rare_condition_the_negatives_tell_most():
    found = estimate_prevalence(TABLE, flagged=(4_500, 50_000))
    assert "Verifying truly negative cases would narrow it most" in screen(found)


def test_groups_share_the_rates_only_if_the_test_was_validated_separately():
    counts = [45, 5, 5, 45, 180, 820, 45, 5, 5, 45, 500, 500]
    options = {"frequency": counts, "by": [*"aaaaaabbbbbb"]}
    apart = estimate_prevalence(TRUTH * 2, CALLS * 2, **options, verified="separately")
    assert [x.prevalence.value for x in apart.groups] == pytest.approx([0.1, 0.5])
    assert "same error rates in each" in finding(apart) and "rates_differ" not in codes(apart)
    own = estimate_prevalence(TRUTH * 2, CALLS * 2, **options, verified="at-random")
    assert own.groups[0].prevalence.value == pytest.approx((230 * 0.9 + 870 * 0.1) / 1100)
    assert "same error rates" not in screen(own)
    assert list(own.to_frame().group.dropna().unique()) == ["a", "b"]


def test_groups_whose_verified_cases_show_other_rates_are_warned_of():
    counts = [45, 1, 5, 99, 180, 820, 45, 30, 5, 70, 500, 500]
    found = estimate_prevalence(
        TRUTH * 2,
        CALLS * 2,
        frequency=counts,
        by=[*"aaaaaabbbbbb"],
        verified="separately",
        accept="rates_differ",
    )
    assert "rates_differ" in codes(found) and "badly biased" in finding(found)


def test_the_question_of_how_rows_were_chosen_explains_both_answers(run):
    asked = run(f"prevalence {EXAMPLE}").err
    for answer in ("--verified at-random", "--verified separately"):
        assert answer in asked
        assert run(f"prevalence {EXAMPLE} {answer} --by model --out a.html --out a.png").status == 0
    assert asked.count("such as") == 2


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--flagged 5/10", "The accuracy of the test is not given"),
        ("--counts tp=9,fp=1,fn=1,tn=9", "The number of positive tests"),
        ("--counts tp=9,fp=1,fn=1,tn=9 --flagged 5%", "not two counts"),
        ("--counts tp=9,fp=1,fn=1,tn=9 --flagged 1,200/5,000", "only their digits"),
        ("--counts tp=9,fp=1,fn=1,tn=9 --flagged 10/5", "gives 10 of 5"),
        ("--counts tp=9,fp=1,fn=1,tn=none --flagged 1/5", "all four counts"),
        ("--counts tp=9,fp=1,fn=1,tn=9 --flagged 1/5 --verified at-random", "one set of rows"),
        ("--counts tp=9,fp=1,fn=1,tn=9 --flagged 1/5 --positive x", "does not apply"),
        ("--counts tp=9,fp=1,fn=1,tn=9 --sensitivity 0.9 --flagged 1/5", "described twice"),
        ("--sensitivity 0.9 --flagged 1/5", "Give both"),
        (f"{EXAMPLE} --flagged 1/5", "2,800 cases have no truth"),
        (f"{EXAMPLE} --where reviewed!= --verified separately", "All 200 cases have a truth"),
    ],
)
def test_refusals(arguments, words, run):
    ran = run(f"prevalence {arguments}")
    assert ran.status == 2 and words in ran.err


@pytest.mark.slow
@third_party
@pytest.mark.parametrize("verified", ["at-random", "separately"])
def test_a_judge_of_refusals_with_all_but_200_labels_hidden(verified):
    rows, rng = pd.read_csv(DATA / "xstest_judge.csv"), np.random.default_rng(0)
    refused, flagged = (rows[x] == "2_full_refusal" for x in ("final_label", "gpt4_label"))
    held = []
    for _ in range(300):
        truth = refused.astype(float).where(rng.permutation(len(rows)) < 200)
        found = estimate_prevalence(truth, flagged.astype(float), verified=verified).prevalence
        held.append(found.lower <= refused.mean() <= found.upper)
    assert np.mean(held) >= 0.925  # two standard errors under 95%
