"""`sensspec.metrics` with a column for each label, against scikit-learn."""

import math
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_validate
from sklearn.multioutput import MultiOutputClassifier

from sensspec import InputError, metrics
from sensspec.metrics import UndefinedMetricWarning

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

RNG = np.random.default_rng(0)
TRUTH = (RNG.random((200, 3)) < [0.1, 0.3, 0.6]).astype(int)
SCORE = RNG.normal(TRUTH * [2, 1, 0.5]).round(1)
CALLED = (SCORE > 0.5).astype(int)
WEIGHT = RNG.lognormal(size=200) * (RNG.random(200) < 0.9)
KNOWN = RNG.random((200, 3)) < [1, 0.5, 0.8]
PARTLY = np.where(KNOWN, TRUTH, np.nan)
FORMULAS = {
    metrics.sensitivity_score: lambda tn, fp, fn, tp: tp / (tp + fn),
    metrics.specificity_score: lambda tn, fp, fn, tp: tn / (tn + fp),
    metrics.ppv_score: lambda tn, fp, fn, tp: tp / (tp + fp),
    metrics.npv_score: lambda tn, fp, fn, tp: tn / (tn + fn),
    metrics.youden_score: lambda tn, fp, fn, tp: tp / (tp + fn) - fp / (tn + fp),
}

each_average = pytest.mark.parametrize("average", ["macro", "micro", "weighted", None])
either_weight = pytest.mark.parametrize("weight", [None, WEIGHT], ids=["plain", "weighted"])


def best_sensitivity(truth, score, sample_weight):
    fpr, tpr, _ = sk.roc_curve(truth, score, sample_weight=sample_weight, drop_intermediate=False)
    return tpr[fpr <= 0.2 + 1e-12].max()


def best_specificity(truth, score, sample_weight):
    fpr, tpr, _ = sk.roc_curve(truth, score, sample_weight=sample_weight, drop_intermediate=False)
    return 1 - fpr[tpr >= 0.8 - 1e-12].min()


@each_average
@either_weight
@pytest.mark.parametrize("labels", [None, [2, 0]])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_predictions(average, weight, labels, form):
    given = {"labels": labels, "sample_weight": weight}
    tables = sk.multilabel_confusion_matrix(TRUTH, CALLED, **given).reshape(-1, 4)
    for metric, formula in FORMULAS.items():
        each = formula(*tables.T)
        expected = {
            "macro": each.mean(),
            "micro": formula(*tables.sum(axis=0)),
            "weighted": np.average(each, weights=tables[:, 2:].sum(axis=1)),
            None: each,
        }
        found = metric(form(TRUTH), form(CALLED), average=average, **given)
        assert found == pytest.approx(expected[average])


@each_average
@either_weight
@pytest.mark.parametrize("max_fpr", [None, 0.3])
def test_auc(average, weight, max_fpr):
    given = {"average": average, "sample_weight": weight, "max_fpr": max_fpr}
    expected = sk.roc_auc_score(TRUTH, SCORE, **given)
    assert metrics.roc_auc_score(TRUTH, SCORE, **given) == pytest.approx(expected)


@each_average
@either_weight
@pytest.mark.parametrize(
    ("ours", "theirs", "output"),
    [
        (metrics.sensitivity_score, sk.recall_score, CALLED),
        (metrics.ppv_score, sk.precision_score, CALLED),
        (metrics.roc_auc_score, sk.roc_auc_score, SCORE),
        (
            partial(metrics.sensitivity_at_specificity_score, min_specificity=0.8),
            best_sensitivity,
            SCORE,
        ),
        (
            partial(metrics.specificity_at_sensitivity_score, min_sensitivity=0.8),
            best_specificity,
            SCORE,
        ),
    ],
)
def test_each_label_is_judged_on_the_rows_that_have_it(ours, theirs, output, average, weight):
    weights = np.tile(np.ones(200) if weight is None else weight, (3, 1)).T

    def on(rows):
        return theirs(TRUTH[rows], output[rows], sample_weight=weights[rows])

    each = [on(KNOWN & (np.arange(3) == label)) for label in range(3)]
    expected = {
        "macro": np.mean(each),
        "micro": on(KNOWN),
        "weighted": np.average(each, weights=(weights * TRUTH * KNOWN).sum(axis=0)),
        None: each,
    }
    blanked = np.where(KNOWN, output, np.nan)  # a row that is left out needs no output
    found = ours(PARTLY, blanked, average=average, sample_weight=weight)
    assert found == pytest.approx(expected[average])


@pytest.mark.parametrize(
    "form",
    [
        np.ndarray.tolist,
        pd.DataFrame,
        lambda x: pd.DataFrame(x).convert_dtypes(),
        lambda x: pl.DataFrame(x, nan_to_null=True),
        lambda x: pa.table(dict(zip("abc", x.T, strict=True))),
        np.ma.masked_invalid,
        sparse.csr_array,
        sparse.coo_matrix,
    ],
)
def test_containers(form):
    rows = KNOWN[:, 1]
    found = metrics.sensitivity_score(form(PARTLY), form(CALLED), average=None)
    assert found[1] == pytest.approx(sk.recall_score(TRUTH[rows, 1], CALLED[rows, 1]))
    found = metrics.roc_auc_score(form(PARTLY), form(SCORE), labels=[1])
    assert found == pytest.approx(sk.roc_auc_score(TRUTH[rows, 1], SCORE[rows, 1]))
    found = metrics.ppv_score(form(TRUTH == 1), CALLED == 1, average="macro")
    assert found == pytest.approx(sk.precision_score(TRUTH, CALLED, average="macro"))


@pytest.mark.parametrize("filler", [0, math.nan])
def test_a_label_with_no_positives_is_left_out_with_a_warning(filler):
    truth = np.c_[TRUTH[:, :2], np.full(200, filler)]
    with pytest.warns(UndefinedMetricWarning, match="undefined for 2, and is left out"):
        found = metrics.sensitivity_score(truth, CALLED, average="macro")
    assert found == pytest.approx(sk.recall_score(TRUTH[:, :2], CALLED[:, :2], average="macro"))
    with pytest.warns(UndefinedMetricWarning, match="undefined for 2, and is left out"):
        found = metrics.roc_auc_score(truth, SCORE)
    assert found == pytest.approx(sk.roc_auc_score(TRUTH[:, :2], SCORE[:, :2]))
    given = {"average": "macro", "zero_division": 0}
    expected = sk.recall_score(np.nan_to_num(truth), CALLED, **given)
    assert metrics.sensitivity_score(truth, CALLED, **given) == pytest.approx(expected)


def test_sparse_weights_leave_no_true_negatives_from_rounding():
    truth, called = sparse.csr_array(TRUTH), sparse.csr_array(np.ones_like(TRUTH))
    given = {"average": None, "sample_weight": WEIGHT, "zero_division": math.nan}
    assert np.isnan(metrics.npv_score(truth, called, **given)).all()


@pytest.mark.parametrize(
    ("truth", "called", "given", "message"),
    [
        (TRUTH, CALLED, {"average": "binary"}, 'each of 3 labels. Give average="macro"'),
        (TRUTH, CALLED, {"average": "samples"}, 'average is "samples"'),
        (TRUTH, CALLED[:, :2], {}, "3 columns, and y_pred has 2"),
        (TRUTH, CALLED[:, 0], {}, "y_pred has 1 column"),
        (TRUTH, CALLED[1:], {}, "length 199"),
        (sparse.csr_array(TRUTH), sparse.csr_array(CALLED[1:]), {}, "length 199"),
        (TRUTH * 2 - 1, CALLED, {}, r"y_true\[:, 0\] holds -1"),
        (sparse.csr_array(TRUTH * 2), sparse.csr_array(CALLED), {}, "holds 2"),
        (TRUTH, SCORE, {}, "scores as y_score"),
        (TRUTH, PARTLY, {}, r"y_pred\[:, 1\].* has no value"),
        (TRUTH, CALLED, {"labels": [3]}, "from 0 to 2"),
        (TRUTH, CALLED, {"labels": ["a"]}, "from 0 to 2"),
        (pd.DataFrame(TRUTH), pd.DataFrame(CALLED)[[1, 0, 2]], {}, "another order"),
        (pd.DataFrame(TRUTH), pd.DataFrame(CALLED)[::-1], {}, "different pandas indexes"),
    ],
)
def test_bad_input(truth, called, given, message):
    with pytest.raises(InputError, match=message):
        metrics.specificity_score(truth, called, **{"average": "macro"} | given)


def test_what_has_no_meaning_is_refused():
    with pytest.raises(InputError, match="one class in each row"):
        metrics.roc_auc_score(TRUTH, SCORE, multi_class="ovo")
    with pytest.raises(InputError, match="labels picks columns"):
        metrics.sensitivity_at_specificity_score([0, 1], [0, 1], min_specificity=0.5, labels=[0])


def test_scorers():
    scoring = {
        "auc": sk.make_scorer(metrics.roc_auc_score, response_method="predict_proba"),
        "sensitivity": sk.make_scorer(metrics.sensitivity_score, average="macro"),
        "theirs": "roc_auc",
        "recall": "recall_macro",
    }
    model = MultiOutputClassifier(LogisticRegression())
    found = cross_validate(model, SCORE, TRUTH, cv=2, scoring=scoring, error_score="raise")
    assert found["test_auc"] == pytest.approx(found["test_theirs"])
    assert found["test_sensitivity"] == pytest.approx(found["test_recall"])
