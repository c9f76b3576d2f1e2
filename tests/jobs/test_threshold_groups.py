"""A threshold for each group, and requirements that are written as rules."""

import csv

import numpy as np
import pandas as pd
import polars as pl
import pytest

from sensspec import InputError, choose_threshold

RNG = np.random.default_rng(0)
TRUTH, SITE = RNG.random(900) < 0.4, RNG.choice(["A", "B", "C"], 900)
SCORE = (RNG.normal(2.0 * TRUTH) + (SITE == "B")).round(2)
COLUMNS = {"y": TRUTH, "s": SCORE, "g": SITE, "n": RNG.integers(1, 60, 900)}
OF_RESULT = (
    "format",
    "command",
    "input",
    "warnings",
    "groups",
    "classes",
)


def screen(result):
    return " ".join(str(result).split())


def keys_of_choice(result):
    return {key: value for key, value in result.to_dict().items() if key not in OF_RESULT}


def test_a_threshold_for_each_group(run):
    ran = run(
        "threshold FILE --truth y --score s --by g --json", "y,s,g\n0,1,A\n1,2,A\n0,5,B\n1,6,B\n"
    )
    assert ran.status == 0
    assert [(g["by"], g["in_sample"]["threshold"]) for g in ran.json["groups"]] == [
        ({"g": "A"}, 2),
        ({"g": "B"}, 6),
    ]


@pytest.mark.parametrize(
    "design", [{}, {"frequency": "n"}, {"weight": "n"}, {"cluster": "n"}], ids=str
)
def test_a_group_gets_what_its_cases_alone_would(design, few_resamples):
    given = {"data": COLUMNS, "min_sensitivity": 0.8, **design}
    result = choose_threshold("y", "s", by="g", **given)
    assert keys_of_choice(result) == keys_of_choice(choose_threshold("y", "s", **given))
    alone = keys_of_choice(choose_threshold("y", "s", where="g=B", **given))
    assert result.to_dict()["groups"][1] == {"by": {"g": "B"}, **alone}


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pl.LazyFrame])
def test_frames_give_the_groups_that_arrays_do(frame):
    results = (
        choose_threshold("y", "s", data=frame(COLUMNS), by="g"),
        choose_threshold(TRUTH, SCORE, by=SITE),
    )
    found, expected = ([group.in_sample.counts for group in each.groups] for each in results)
    assert found == expected and len(found) == 3


def test_the_screen_shows_the_overall_threshold_in_each_group(few_resamples):
    result = choose_threshold(TRUTH, SCORE, by=SITE, min_specificity=0.8)
    there = SCORE[(SITE == "B") & ~TRUTH] < result.guaranteed.threshold
    assert there.mean() < 0.7
    assert f"{there.mean():.1%}" in screen(result).split("At the overall threshold")[1]
    for said in ("for one group at a time", "vary by chance", "not for any one group"):
        assert said in screen(result)


def test_a_group_of_one_class_has_no_choice(run):
    command, rows = "threshold FILE --truth y --score s --by g", "y,s,g\n0,1,A\n1,2,A\n0,5,B\n"
    ran = run(command, rows)
    assert ran.status == 1
    assert 'no threshold for the group "B": there are no positives' in " ".join(ran.out.split())
    group = run(f"{command} --json").json["groups"][1]
    assert (group["in_sample"], group["nearest"]) == (None, None)


@pytest.mark.slow
def test_a_group_where_none_qualifies_fails_the_run_in_every_output(run, tmp_path):
    rows = "y,s,g,n\n0,1,A,50\n1,2,A,50\n1,1,<b>,2\n0,2,<b>,2\n"
    aims = "--min-sensitivity 0.9 --min-specificity 0.9 --frequency n --by g"
    outs = "--out a.csv --out a.html --out a.md --out a.svg --plot forest"
    ran = run(f"threshold FILE --truth y --score s {aims} {outs}", rows)
    assert ran.status == 1
    assert 'group "<b>": none meets the requirements' in " ".join(ran.out.split("\n\n")[0].split())
    saved = csv.DictReader((tmp_path / "a.csv").read_text().splitlines())
    assert {row["model"] for row in saved if row["group"] == "<b>"} == {"nearest"}
    assert "&lt;b&gt;" in (tmp_path / "a.html").read_text()


@pytest.mark.parametrize(("groups", "resampled"), [(50, True), (51, False)])
def test_only_so_many_groups_are_resampled(groups, resampled, few_resamples):
    truth = np.arange(20 * groups) % 2
    result = choose_threshold(truth, truth, by=np.arange(20 * groups) // 20)
    assert (result.groups[0].out_of_sample is not None) == resampled
    assert f"{groups - 30} more are in the JSON" in screen(result)


@pytest.mark.parametrize(
    ("rule", "floor"),
    [
        ("recall>=80%", {"min_sensitivity": 0.8}),
        ("fnr<=0.2", {"min_sensitivity": 0.8}),
        (["fnr<=0.2", "sensitivity>=0.5"], {"min_sensitivity": 0.8}),
        ("fpr<=7%", {"min_specificity": 0.93}),
        ("fdr<=0.3", {"min_ppv": 0.7}),
        ("false_omission_rate<=0.1", {"min_npv": 0.9}),
        ("flagged_share<=0.2", {"max_flagged_share": 0.2}),
    ],
    ids=str,
)
def test_a_rule_is_the_floor_that_it_equals(rule, floor):
    found, expected = (choose_threshold(TRUTH, SCORE, **x) for x in ({"require": rule}, floor))
    for key in ("objective", "in_sample", "guaranteed"):
        assert getattr(found, key) == getattr(expected, key)


def test_a_rule_on_another_measure_is_met_but_not_guaranteed(few_resamples):
    result = choose_threshold(TRUTH, SCORE, require=["f1>=0.7", "fpr<=0.5"])
    flags = np.unique(SCORE)[:, None] <= SCORE
    tp, fp = (flags & TRUTH).sum(1), (flags & ~TRUTH).sum(1)
    met = (2 * tp / (tp + fp + TRUTH.sum()) >= 0.7) & (fp / (~TRUTH).sum() <= 0.5)
    assert result.in_sample.counts.tp == tp[met].max()
    assert "it has false positive rate at most 50%, with" in screen(result)
    assert "not guaranteed: F1 at least 0.7" in screen(result)
    alone = choose_threshold(TRUTH, SCORE, require="f1>=0.7")
    assert (alone.objective, alone.guaranteed) == ("youden", None)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"require": "auc>=0.8"}, "does not depend on the threshold"),
        ({"require": "prevalence>=0.1"}, "does not depend on the threshold"),
        ({"require": "macro_f1>=0.8"}, 'Give require="f1>=0.8"'),
        ({"require": "fpr>=0.1"}, 'give require="fpr<=0.1"'),
        ({"max_flagged": 5, "by": SITE}, "max_flagged_share"),
    ],
)
def test_refusals(keywords, message):
    with pytest.raises(InputError, match=message):
        choose_threshold(TRUTH, SCORE, **keywords)
