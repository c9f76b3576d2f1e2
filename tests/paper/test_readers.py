"""A model against a reader, and studies with several readers."""

import numpy as np
import pandas as pd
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
def test_a_difference_is_that_of_the_analysis_of_variance(name):
    rows = STUDY.sample(frac=1, random_state=0)
    result = sensspec.compare("cancer", score=["alone", "aided"], threshold=3, data=rows, **DESIGN)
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
        (STUDY.iloc[1:], "not fully crossed: of the 30 cases, reader 1 lacks 1"),
        (pd.concat([STUDY, STUDY.iloc[:2]]), "again in 2 rows"),
        (STUDY.query("reader == 1"), "only one reader"),
        (STUDY.assign(cancer=lambda x: x.cancer.mask(x.index == 0, 1 - x.cancer)), "truth differs"),
    ],
)
def test_a_design_that_is_not_crossed_is_refused_with_the_reason(rows, words):
    with pytest.raises(InputError, match=words):
        sensspec.report("cancer", score="alone", data=rows, **DESIGN)


@pytest.mark.parametrize("other", ["by", "cluster", "weight", "frequency"])
def test_what_the_method_cannot_allow_for_is_refused(other):
    with pytest.raises(InputError, match=other):
        sensspec.report("cancer", score="alone", data=STUDY, **DESIGN, **{other: "aided"})


def test_readers_need_the_cases_named():
    with pytest.raises(InputError, match="id="):
        sensspec.report("cancer", score="alone", data=STUDY, reader="reader")


@third_party
def test_clustering_by_case_finds_a_difference_that_random_readers_do_not():
    given = {"score": ["cine", "spin_echo"], "data": DATA / "van_dyke.csv"}
    assert sensspec.compare("truth", cluster="case", **given).differences[0].measures.auc.p < 0.05
    result = sensspec.compare("truth", **DESIGN, **given)
    assert result.differences[0].measures.auc.p == pytest.approx(0.0517, abs=5e-5)
    assert "do not establish" in finding(result)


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
