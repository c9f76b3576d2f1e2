"""A model against a reader, and studies with several readers."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from sklearn.metrics import recall_score, roc_auc_score

import sensspec
from sensspec import InputError
from tests.answers.screens import DATA, finding, screen, third_party
from tests.conftest import ROOT

STUDY = pd.read_csv(ROOT / "examples" / "readers.csv").query("case <= 30")
DESIGN = {"reader": "reader", "id": "case"}
MEASURES = {
    "auc": roc_auc_score,
    "sensitivity": lambda truth, score: recall_score(truth, score >= 3),
    "specificity": lambda truth, score: recall_score(1 - truth, score < 3),
}


def by_the_book(measure):
    """Hillis's (2007) F test of two tests, from mean squares and the jackknife's covariances."""
    truth = STUDY.groupby("case").cancer.first().to_numpy()
    scores = [STUDY.pivot(index="reader", columns="case")[x].to_numpy() for x in ("alone", "aided")]
    readers, cases = scores[0].shape

    def values(kept):
        return np.array([[measure(truth[kept], x[kept]) for x in each] for each in scores])

    whole = values(np.arange(cases))
    left = np.array([values(np.arange(cases) != x).ravel() for x in range(cases)])
    covariances = np.cov(left.T, ddof=0) * (cases - 1)
    test, reader = np.divmod(np.arange(2 * readers), readers)
    others, same = reader[:, None] != reader, test[:, None] == test
    cov2, cov3 = covariances[others & same].mean(), covariances[others & ~same].mean()
    residuals = whole - whole.mean(0) - whole.mean(1)[:, None] + whole.mean()
    interaction = (residuals**2).sum() / (readers - 1)
    error = interaction + max(readers * (cov2 - cov3), 0)
    df, difference = error**2 / (interaction**2 / (readers - 1)), -np.diff(whole.mean(1))[0]
    reach = stats.t.ppf(0.975, df) * np.sqrt(2 * error / readers)
    p = stats.f.sf(readers * whole.mean(1).var(ddof=1) / error, 1, df)
    return difference, difference - reach, difference + reach, p


@pytest.mark.parametrize("name", MEASURES)
@pytest.mark.slow
def test_a_difference_is_that_of_the_analysis_of_variance(name):
    rows = STUDY.sample(frac=1, random_state=0)
    result = sensspec.compare(
        "cancer", score=["alone", "aided"], threshold=3, data=rows, conventional=True, **DESIGN
    )
    found = result.differences[0].measures[name]
    assert (found.value, found.lower, found.upper, found.p) == pytest.approx(
        by_the_book(MEASURES[name])
    )


def test_a_report_gives_the_mean_and_each_reader():
    result = sensspec.report("cancer", score="alone", data=STUDY, **DESIGN)
    own = {x: roc_auc_score(rows.cancer, rows.alone) for x, rows in STUDY.groupby("reader")}
    assert {x: each.measures.auc.value for x, each in result.readers.items()} == pytest.approx(own)
    assert result.measures.auc.value == pytest.approx(np.mean([*own.values()]))
    assert result.input.cases == 30 and "each read by 4 readers" in screen(result)


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (STUDY.assign(case=range(len(STUDY))), "No two readers have the same"),
        (pd.concat([STUDY, STUDY.iloc[:2]]), "again in 2 rows"),
        (STUDY.query("reader == 1"), "only one reader"),
        (STUDY.assign(cancer=lambda x: x.cancer.mask(x.index == 0, 1 - x.cancer)), "truth differs"),
    ],
)
def test_rows_that_are_no_reader_study_are_refused_with_the_reason(rows, words):
    with pytest.raises(InputError, match=words):
        sensspec.report("cancer", score="alone", data=rows, **DESIGN)


@pytest.mark.parametrize("option", ["cluster", "weight"])
def test_a_case_has_one_cluster_and_one_weight(option):
    with pytest.raises(InputError, match=f"The {option} differs between readers"):
        sensspec.report("cancer", score="alone", data=STUDY, **DESIGN, **{option: "aided"})


def test_absent_readings_are_said_and_each_reader_counts_alike():
    rows = STUDY.iloc[3:]
    result = sensspec.report("cancer", score="alone", data=rows, **DESIGN)
    own = [roc_auc_score(x.cancer, x.alone) for _, x in rows.groupby("reader")]
    assert result.measures.auc.value == pytest.approx(np.mean(own))
    assert "not_fully_crossed" in [each.code for each in result.warnings]
    assert "30 cases" in screen(result) and "117 readings by 4 readers" in screen(result)


def test_a_split_plot_has_the_variance_of_the_jackknife():
    rows = STUDY[(STUDY.reader <= 2) == (STUDY.case <= 15)]

    def gaps(x):
        own = (each for _, each in x.groupby("reader"))
        return [roc_auc_score(x.cancer, x.alone) - roc_auc_score(x.cancer, x.aided) for x in own]

    whole = np.array(gaps(rows))
    left = np.array([gaps(rows[rows.case != case]) for case in range(1, 31)]) - whole
    covariance = (left.T @ left * 29 / 30)[~np.eye(4, dtype=bool)].mean()
    total = whole.var(ddof=1) + 4 * max(covariance, 0)
    reach = stats.t.ppf(0.975, 3 * (total / whole.var(ddof=1)) ** 2) * np.sqrt(total / 4)
    result = sensspec.compare(
        "cancer", score=["alone", "aided"], data=rows, conventional=True, **DESIGN
    )
    found = result.differences[0].measures.auc
    assert (found.lower, found.upper) == pytest.approx(whole.mean() + np.array([-reach, reach]))


def test_a_group_is_the_study_of_its_own_rows():
    rows = STUDY.assign(site=np.where(STUDY.case <= 14, "N", "S"))
    given = {"score": "alone", "threshold": 3, "data": rows, **DESIGN}
    north = sensspec.report("cancer", by="site", **given).groups[0]
    assert dict(north.measures) == dict(sensspec.report("cancer", where="site=N", **given).measures)


def test_copies_of_a_case_in_one_cluster_are_no_surer_than_the_case():
    twice = pd.concat([STUDY.assign(lesion=STUDY.case + shift) for shift in (0, 100)])
    given = {"score": "alone", "reader": "reader", "conventional": True}
    once = sensspec.report("cancer", data=STUDY, id="case", **given).measures.auc
    apart = sensspec.report("cancer", data=twice, id="lesion", **given).measures.auc
    together = sensspec.report("cancer", data=twice, id="lesion", cluster="case", **given)
    assert together.measures.auc.lower <= once.lower < apart.lower


def test_weights_enter_the_value_of_each_reader():
    rows = STUDY.assign(w=1 + STUDY.case % 3)
    own = [roc_auc_score(x.cancer, x.alone, sample_weight=x.w) for _, x in rows.groupby("reader")]
    result = sensspec.report("cancer", score="alone", weight="w", data=rows, **DESIGN)
    assert result.measures.auc.value == pytest.approx(np.mean(own))


def test_a_predictive_value_follows_from_the_mean_rates():
    given = {"score": "alone", "threshold": 3, "data": STUDY, **DESIGN}
    result = sensspec.report("cancer", prevalence=0.1, **given)
    found, alarms = 0.1 * result.measures.sensitivity.value, 0.9 * result.measures.fpr.value
    ppv = result.at_prevalence.ppv
    assert ppv.lower < ppv.value == pytest.approx(found / (found + alarms))
    assert sensspec.check("cancer", prevalence=0.1, min_ppv=0.9, **given).verdict == "fail"
    with pytest.raises(InputError, match="Give prevalence="):
        sensspec.check("cancer", min_ppv=0.9, **given)


def test_readers_who_all_agree_do_not_pass_a_floor_that_one_could_not():
    data = {"y": np.tile(np.repeat([1, 0], 20), 5)}
    data["reader"], data["case"] = np.divmod(np.arange(200), 40)
    data["x"] = data["y"]
    bound = sensspec.check("y", "x", data=data, min_sensitivity=0.9, **DESIGN).requirements[0]
    assert bound.verdict == "inconclusive"
    assert bound.estimate.lower == pytest.approx(0.05 ** (1 / 20), abs=0.005)


def test_a_requirement_in_a_comparison_is_on_the_mean_and_not_on_the_first_reader():
    given = {"score": ["alone", "aided"], "threshold": 3, "data": STUDY, **DESIGN}
    alone = sensspec.compare("cancer", **given).models["alone"]
    mean, first = (x.measures.sensitivity.value for x in (alone, alone.readers[1]))
    result = sensspec.compare("cancer", min_sensitivity=(mean + first) / 2, **given)
    assert first != mean and ("alone" in result.ruled_out) == (mean < first)


def test_one_reader_who_rates_the_wrong_way_round_is_named():
    rows = STUDY.assign(aided=STUDY.aided.mask(STUDY.reader == 2, 6 - STUDY.aided))
    result = sensspec.report("cancer", score="aided", data=rows, **DESIGN)
    assert "Reader 2" in finding(result) and "worse than guessing" in finding(result)


def test_readers_need_the_cases_named():
    with pytest.raises(InputError, match="id="):
        sensspec.report("cancer", score="alone", data=STUDY, reader="reader")


@third_party
def test_clustering_by_case_finds_a_difference_that_random_readers_do_not():
    given = {"score": ["cine", "spin_echo"], "data": DATA / "van_dyke.csv"}
    assert sensspec.compare("truth", cluster="case", **given).differences[0].measures.auc.p < 0.05
    result = sensspec.compare("truth", **DESIGN, **given)
    assert result.differences[0].measures.auc.p == pytest.approx(0.0517, abs=5e-5)
    assert "is not statistically significant" in finding(result)


def test_a_score_against_a_reader_is_paired_as_two_predictions_are():
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 2, 200)
    ai, doctor = rng.normal(size=200) + truth, rng.normal(size=200) + truth > 0.4
    mixed = sensspec.compare(truth, {"doctor": doctor}, score={"ai": ai}, threshold=0.5)
    calls = sensspec.compare(truth, {"ai": ai >= 0.5, "doctor": doctor})
    for name in ("sensitivity", "specificity"):
        assert mixed.differences[0].measures[name] == calls.differences[0].measures[name]
    assert list(mixed._document().charts["roc"].points) == ["doctor"]


def test_a_reader_may_be_unsure_where_the_model_is_not():
    doctor, ai = [1, 9, 0, 0], [0.9, 0.6, 0.2, 0.7]
    found = sensspec.compare(
        [1, 1, 0, 0], {"doctor": doctor}, score={"ai": ai}, threshold=0.5, inconclusive=9
    )
    assert (found.models["doctor"].counts.fn, found.models["ai"].measures.auc.value) == (1, 0.75)
    assert "counted as wrong" in screen(found)


def test_copies_of_one_reader_are_no_surer_than_one():
    truth, calls = np.repeat([1, 0], 45), np.repeat([1, 0], [44, 46])
    data = {"y": np.tile(truth, 5), "x": np.tile(calls, 5)}
    data["reader"], data["case"] = np.divmod(np.arange(450), 90)
    found = sensspec.report("y", "x", data=data, **DESIGN).measures.sensitivity
    assert found.lower <= stats.binomtest(44, 45).proportion_ci(method="wilson").low


@pytest.mark.parametrize("source", ["lazy", "parquet", "arrays"])
def test_every_source_gives_the_same_means(source, tmp_path):
    rows = STUDY.assign(w=1 + STUDY.case % 3, patient=STUDY.case // 2, old=STUDY.reader > 2).iloc[
        2:
    ]
    given = {"truth": "cancer", "score": "alone", "weight": "w", "cluster": "patient", "by": "old"}
    given |= DESIGN
    whole = sensspec.report(data=rows, threshold=3, **given)
    rows.to_parquet(path := tmp_path / "a.parquet")
    if source == "arrays":
        given = {name: rows[column] for name, column in given.items()}
    else:
        given["data"] = path if source == "parquet" else pl.scan_parquet(path)
    found = sensspec.report(threshold=3, **given)
    for own, other in zip((found, *found.groups), (whole, *whole.groups), strict=True):
        assert own.measures.auc.lower == pytest.approx(other.measures.auc.lower)
    assert pickle.loads(pickle.dumps(found)).to_dict() == found.to_dict()


def test_a_mean_that_leaves_out_readers_says_so_first():
    rows = STUDY[(STUDY.cancer == 0) | (STUDY.reader <= 2)]
    result = sensspec.report("cancer", score="aided", data=rows, **DESIGN)
    assert "Only 2 of the 4 readers read a positive case" in finding(result)


def test_no_number_of_cases_is_promised_to_settle_a_gap_between_readers():
    given = {"score": "alone", "threshold": 3, "by": "old", "max_gap": {"sensitivity": 0.3}}
    result = sensspec.check("cancer", data=STUDY.assign(old=STUDY.reader > 2), **given, **DESIGN)
    assert (result.verdict, result.requirements[0].cases_needed) == ("inconclusive", None)
