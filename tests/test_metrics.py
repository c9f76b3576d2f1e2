"""`sensspec.metrics` against scikit-learn and imbalanced-learn, alone and inside their tools."""

import math
import pickle

import imblearn.metrics as imbalanced
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn import metrics as sk
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    StratifiedKFold,
    TunedThresholdClassifierCV,
    cross_validate,
)

import sensspec
from sensspec import InputError, metrics
from sensspec.metrics import UndefinedMetricWarning

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

RNG = np.random.default_rng(0)
TRUTH = (RNG.random(300) < 0.3).astype(int)
SCORE = RNG.normal(TRUTH).round(1)
CALLED = (SCORE > 0.5).astype(int)
WEIGHT = RNG.lognormal(size=300) * (RNG.random(300) < 0.9)
CLASS = RNG.choice(4, 300, p=[0.1, 0.2, 0.3, 0.4])
ODDS = np.exp(RNG.normal(np.eye(4)[CLASS]))
CHANCES = ODDS / ODDS.sum(axis=1, keepdims=True)
NAMES = np.array(["ant", "bee", "cat", "dog"])

# The positive label sorts first, so its column of predict_proba is not the usual one.
X, Y = make_classification(240, 6, weights=[0.7], flip_y=0.1, random_state=0)
TEXT = np.array(["healthy", "cancer"])[Y]
FOLDS = StratifiedKFold(3)

either_weight = pytest.mark.parametrize("weight", [None, WEIGHT], ids=["plain", "weighted"])
FORMULAS = {
    metrics.sensitivity_score: lambda tn, fp, fn, tp: tp / (tp + fn),
    metrics.specificity_score: lambda tn, fp, fn, tp: tn / (tn + fp),
    metrics.ppv_score: lambda tn, fp, fn, tp: tp / (tp + fp),
    metrics.npv_score: lambda tn, fp, fn, tp: tn / (tn + fn),
    metrics.youden_score: lambda tn, fp, fn, tp: tp / (tp + fn) - fp / (tn + fp),
}


def best_rates(truth, score, floor, weight=None):
    """Sensitivity at a floor on specificity and the reverse, from scikit-learn's whole curve."""
    fpr, tpr, _ = sk.roc_curve(truth, score, sample_weight=weight, drop_intermediate=False)
    return tpr[1 - fpr >= floor - 1e-12].max(), (1 - fpr)[tpr >= floor - 1e-12].max()


def test_the_public_names():
    assert sensspec.metrics.__all__ == [
        "UndefinedMetricWarning",
        "npv_score",
        "ppv_score",
        "roc_auc_score",
        "sensitivity_at_specificity_score",
        "sensitivity_score",
        "specificity_at_sensitivity_score",
        "specificity_score",
        "youden_score",
    ]
    for name in metrics.__all__:
        assert pickle.loads(pickle.dumps(getattr(metrics, name))) is getattr(metrics, name)


@either_weight
@pytest.mark.parametrize("metric", FORMULAS)
@pytest.mark.parametrize(
    ("coding", "pos_label"),
    [((0, 1), None), ((-1, 1), None), ((False, True), None), ((0.0, 1.0), 1), ((1, 0), 0),
     ((2, 1), 1), (("well", "ill"), "ill"), (("ham", "spam"), "spam")],
)  # fmt: skip
def test_two_classes_in_any_coding(metric, coding, pos_label, weight):
    cells = sk.confusion_matrix(TRUTH, CALLED, sample_weight=weight).ravel()
    names = np.array(coding)
    found = metric(names[TRUTH], names[CALLED], pos_label=pos_label, sample_weight=weight)
    assert type(found) is float
    assert found == pytest.approx(FORMULAS[metric](*cells))


@either_weight
@pytest.mark.parametrize("average", ["macro", "micro", "weighted", None])
@pytest.mark.parametrize("labels", [None, ["dog", "ant"]])
def test_averages(average, labels, weight):
    pair = NAMES[CLASS], NAMES[CHANCES.argmax(axis=1)]
    given = {"labels": labels, "sample_weight": weight}
    tables = sk.multilabel_confusion_matrix(*pair, **given).reshape(-1, 4)
    for metric, formula in FORMULAS.items():
        each = formula(*tables.T)
        expected = {
            "macro": each.mean(),
            "micro": formula(*tables.sum(axis=0)),
            "weighted": np.average(each, weights=tables[:, 2:].sum(axis=1)),
            None: each,
        }
        assert metric(*pair, average=average, **given) == pytest.approx(expected[average])
    peers = {metrics.sensitivity_score: sk.recall_score, metrics.ppv_score: sk.precision_score}
    if weight is None:  # with weights, imbalanced-learn takes true negatives from the row count
        peers[metrics.specificity_score] = imbalanced.specificity_score
    for ours, theirs in peers.items():
        expected = theirs(*pair, average=average, **given)
        assert ours(*pair, average=average, **given) == pytest.approx(expected)


@pytest.mark.parametrize("name", ["sensitivity_score", "specificity_score"])
def test_two_classes_as_in_imbalanced_learn(name):
    pair = NAMES[TRUTH], NAMES[CALLED]
    expected = getattr(imbalanced, name)(*pair, pos_label="ant")
    assert getattr(metrics, name)(*pair, pos_label="ant") == pytest.approx(expected)


@pytest.mark.parametrize(
    "container",
    [list, pl.Series, pa.array, lambda v: pd.Series(v, dtype="category"), lambda v: np.c_[v]],
)
def test_containers(container):
    truth, called = (container(NAMES[each].tolist()) for each in (TRUTH, CALLED))
    found = metrics.sensitivity_score(truth, called, pos_label="bee")
    assert found == pytest.approx(sk.recall_score(TRUTH, CALLED))
    found = metrics.roc_auc_score(truth, container(SCORE.tolist()), pos_label="bee")
    assert found == pytest.approx(sk.roc_auc_score(TRUTH, SCORE))


def test_undefined_is_nan_with_a_warning_at_the_callers_line():
    with pytest.warns(UndefinedMetricWarning, match="no positives") as caught:
        assert math.isnan(metrics.sensitivity_score([0, 0], [0, 1]))
    assert caught[0].filename == __file__
    with pytest.warns(UndefinedMetricWarning, match="one class has no cases"):
        assert math.isnan(metrics.roc_auc_score([0, 1], [0.2, 0.4], sample_weight=[1, 0]))
    with pytest.warns(UndefinedMetricWarning):
        assert math.isnan(metrics.sensitivity_at_specificity_score([1], [3], min_specificity=0.9))
    with pytest.warns(UndefinedMetricWarning, match="undefined for 2, and is left out"):
        assert metrics.sensitivity_score([0, 1, 1], [0, 1, 2], average="macro") == 0.75


@pytest.mark.parametrize("instead", [0, 1.0, math.nan])
@pytest.mark.parametrize("average", ["binary", "macro", "micro", "weighted", None])
@pytest.mark.parametrize("labels", [None, [1], [1, 7, 0]])
def test_zero_division_as_in_scikit_learn(instead, average, labels):
    given = {"average": average, "labels": labels, "zero_division": instead}
    expected = sk.recall_score([0, 0, 0], [0, 1, 0], **given)
    found = metrics.sensitivity_score([0, 0, 0], [0, 1, 0], **given)
    assert found == pytest.approx(expected, nan_ok=True)


def test_a_fold_may_lack_the_positive_class():
    assert metrics.specificity_score(["ham", "ham"], ["ham", "ham"], pos_label="spam") == 1


def test_rounding_in_weights_makes_no_true_negatives():
    given = {"average": None, "labels": [0], "zero_division": math.nan, "sample_weight": WEIGHT}
    assert np.isnan(metrics.npv_score(CLASS, 0 * CLASS, **given)).all()


@either_weight
@pytest.mark.parametrize("max_fpr", [None, 0.1, 1])
def test_auc(max_fpr, weight):
    given = {"max_fpr": max_fpr, "sample_weight": weight}
    found = metrics.roc_auc_score(TRUTH, SCORE, **given)
    assert type(found) is float
    assert found == pytest.approx(sk.roc_auc_score(TRUTH, SCORE, **given))
    assert metrics.roc_auc_score(NAMES[1 - TRUTH], SCORE, pos_label="ant", **given) == found


@pytest.mark.parametrize(
    ("multi_class", "average", "weight"),
    [("ovr", a, w) for a in ("macro", "micro", "weighted", None) for w in (None, WEIGHT)]
    + [("ovo", "macro", None), ("ovo", "weighted", None)],
)
def test_auc_of_several_classes(multi_class, average, weight):
    given = {"multi_class": multi_class, "average": average, "sample_weight": weight}
    expected = sk.roc_auc_score(NAMES[CLASS], CHANCES, **given)
    for scores in (CHANCES, CHANCES.tolist(), pd.DataFrame(CHANCES), pl.DataFrame(CHANCES)):
        assert metrics.roc_auc_score(NAMES[CLASS], scores, **given) == pytest.approx(expected)


def test_a_class_with_no_cases_is_left_out_of_the_auc():
    truth, scores = CLASS[CLASS > 0], CHANCES[CLASS > 0]
    expected = np.mean([sk.roc_auc_score(truth == k, scores[:, k]) for k in (1, 2, 3)])
    with pytest.warns(UndefinedMetricWarning, match="undefined for 0"):
        found = metrics.roc_auc_score(truth, scores, multi_class="ovr", labels=range(4))
    assert found == pytest.approx(expected)


@either_weight
@pytest.mark.parametrize("floor", [0, 0.5, 0.9, 1])
def test_one_rate_at_a_floor_on_the_other(floor, weight):
    given = {"y_true": TRUTH, "y_score": SCORE, "sample_weight": weight}
    found = (
        metrics.sensitivity_at_specificity_score(**given, min_specificity=floor),
        metrics.specificity_at_sensitivity_score(**given, min_sensitivity=floor),
    )
    assert found == pytest.approx(best_rates(TRUTH, SCORE, floor, weight))


@pytest.mark.parametrize(
    ("truth", "called", "given", "message"),
    [
        (["a", "b"], ["a", "a"], {}, "Say which is positive"),
        (["a", "a"], ["a", "a"], {}, "Say which is positive"),
        ([1, 2], [1, 2], {}, "Say which is positive"),
        (["a", "b"], ["a", "a"], {"pos_label": "B"}, 'pos_label is "B"'),
        (["a", "a"], ["a", "a"], {"pos_label": 1}, "mix text"),
        (["0", "1"], [0, 1], {"average": "macro"}, "mix text"),
        ([0, 1], [0, 1], {"average": "macro", "labels": ["1"]}, "mix text"),
        ([0, 1], [0, 1], {"average": "macro", "labels": []}, "labels is empty"),
        ([0, 1], [-1, 1], {}, "more than two classes"),
        ([0, 1], [0.2, 0.9], {}, "look like scores"),
        ([0, 1], [0, None], {}, r'"y_pred" has no value .* leave them out\.'),
        ([0, 1], [0], {}, "has length"),
        ([], [], {}, "no rows"),
        ([0, 1], [0, 1], {"sample_weight": [1, -1]}, "holds -1"),
        ([0, 1], [0, 1], {"average": "samples"}, 'average is "samples"'),
        ([0, 1], [0, 1], {"zero_division": 2}, "zero_division is 2"),
    ],
)
def test_bad_labels(truth, called, given, message):
    with pytest.raises(InputError, match=message):
        metrics.specificity_score(truth, called, **given)


@pytest.mark.parametrize(
    ("truth", "score", "given", "message"),
    [
        (TRUTH + 1, SCORE, {}, "Say which is positive"),
        (TRUTH, np.c_[-SCORE, SCORE], {}, "has 2 columns"),
        (TRUTH, SCORE, {"max_fpr": 0}, "no area"),
        ([0, 1], [0.1, math.nan], {}, "has no value"),
        (CLASS, SCORE, {"multi_class": "ovr"}, "more than two classes"),
        (CLASS, CHANCES[:, :3], {"multi_class": "ovr"}, "a column for each"),
        (CLASS, CHANCES, {"multi_class": "ovr", "labels": [3, 2, 1, 0]}, "Sort them"),
        (CLASS, CHANCES, {"multi_class": "ovr", "labels": [1, 2, 3, 4]}, "holds 0"),
        (CLASS, CHANCES, {"multi_class": "ovo", "average": None}, "average is None"),
    ],
)
def test_bad_scores(truth, score, given, message):
    with pytest.raises(InputError, match=message):
        metrics.roc_auc_score(truth, score, **given)


def test_a_pos_label_that_does_nothing_is_pointed_out():
    with pytest.warns(UserWarning, match="no effect"):
        metrics.sensitivity_score(TRUTH, CALLED, pos_label=0, average="macro")


@pytest.mark.slow
@pytest.mark.parametrize("response", ["predict_proba", "decision_function"])
@pytest.mark.parametrize(("y", "pos_label"), [(Y, None), (TEXT, "cancer"), (TEXT, "healthy")])
def test_cross_validate_in_two_processes(y, pos_label, response):
    named = {} if pos_label is None else {"pos_label": pos_label}
    scored = {"response_method": response, **named}
    scoring = {metric.__name__: sk.make_scorer(metric, **named) for metric in FORMULAS} | {
        "auc": sk.make_scorer(metrics.roc_auc_score, **scored),
        "sens": sk.make_scorer(
            metrics.sensitivity_at_specificity_score, min_specificity=0.9, **scored
        ),
        "spec": sk.make_scorer(
            metrics.specificity_at_sensitivity_score, min_sensitivity=0.9, **scored
        ),
    }
    found = cross_validate(
        LogisticRegression(), X, y, cv=FOLDS, scoring=scoring, n_jobs=2, return_estimator=True
    )
    positive = pos_label or 1
    for fold, (_, rows) in enumerate(FOLDS.split(X, y)):
        model, truth = found["estimator"][fold], y[rows] == positive
        score = model.predict_proba(X[rows])[:, list(model.classes_).index(positive)]
        cells = sk.confusion_matrix(truth, model.predict(X[rows]) == positive).ravel()
        expected = [formula(*cells) for formula in FORMULAS.values()]
        expected += [sk.roc_auc_score(truth, score), *best_rates(truth, score, 0.9)]
        assert [found[f"test_{name}"][fold] for name in scoring] == pytest.approx(expected)


def test_a_scorer_of_text_labels_needs_pos_label():
    scorer = sk.make_scorer(metrics.roc_auc_score, response_method="predict_proba")
    with pytest.raises(InputError, match="give it to make_scorer"):
        scorer(LogisticRegression().fit(X, TEXT), X, TEXT)


def test_the_other_classs_column_is_pointed_out():
    usual = LogisticRegression().fit(X, TEXT).predict_proba(X)[:, 1]
    with pytest.warns(UserWarning, match='the score of "healthy"'):
        metrics.roc_auc_score(TEXT, usual, pos_label="cancer")


@pytest.mark.slow
def test_grid_search_in_two_processes():
    def searched(scorer):
        grid = {"class_weight": [{"cancer": weight} for weight in (5, 0.3, 1)]}
        search = GridSearchCV(LogisticRegression(), grid, scoring=scorer, cv=FOLDS, n_jobs=2)
        return search.fit(X, TEXT).cv_results_["mean_test_score"]

    ours = searched(sk.make_scorer(metrics.specificity_score, pos_label="cancer"))
    assert ours == pytest.approx(searched(sk.make_scorer(sk.recall_score, pos_label="healthy")))
    assert ours.argmax() == 1


def tuned(scorer, y):
    model = TunedThresholdClassifierCV(
        LogisticRegression(), scoring=scorer, cv=FOLDS, thresholds=25, n_jobs=2
    )
    return model.fit(X, y)


@pytest.mark.slow
def test_a_tuned_threshold_is_on_the_positive_labels_score():
    ours = tuned(sk.make_scorer(metrics.youden_score, pos_label="cancer"), TEXT)
    theirs = tuned(sk.make_scorer(sk.balanced_accuracy_score, adjusted=True), Y)
    assert ours.best_threshold_ == pytest.approx(theirs.best_threshold_)
    assert ours.best_score_ == pytest.approx(theirs.best_score_)
    assert np.array_equal(ours.predict(X) == "cancer", theirs.predict(X) == 1)


@pytest.mark.slow
def test_a_tuned_threshold_passes_over_undefined_values_with_zero_division():
    ours = tuned(sk.make_scorer(metrics.npv_score, zero_division=0), Y)

    def npv(truth, called):
        return sk.precision_score(truth, called, pos_label=0, zero_division=0)

    assert ours.best_threshold_ == pytest.approx(tuned(sk.make_scorer(npv), Y).best_threshold_)
